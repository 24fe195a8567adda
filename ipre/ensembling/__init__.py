"""Selecting and combining members. Works on probability tables, without torch."""
