"""Member and ensemble folders, their migrations, and the cache of probability tables."""
