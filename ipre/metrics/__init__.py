"""F1, joint scores, the bootstrap, and the probability table."""
