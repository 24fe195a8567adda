"""Records, and one reader per file format. Nothing after this package knows a format."""
