"""From probabilities to answers. No torch."""
