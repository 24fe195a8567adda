"""From plain text to a graph of people."""
