"""Results as spreadsheets, GraphML and HTML pages."""
