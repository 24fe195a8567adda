"""Running a model's members on new bags."""
