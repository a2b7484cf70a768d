"""Vectors to a classifier, with no files and no SQL."""
