"""From bags to token sequences. NumPy only."""
