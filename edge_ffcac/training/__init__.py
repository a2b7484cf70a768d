"""The two papers' training recipes."""
