"""Finds a data set's faults. It never changes the user's files."""
