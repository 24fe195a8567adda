"""The settings of members and recipes, and their defaults."""
