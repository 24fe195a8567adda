"""Answers for a user's own pairs and text, and the files that they are written to."""
