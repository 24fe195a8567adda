"""Files, progress bars and ragged arrays. Nothing here knows about relations."""
