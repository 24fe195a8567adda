"""Scoring a model or a result file, and writing submissions."""
