"""Selecting members and tuning their combination. Works on probability tables, without torch."""
