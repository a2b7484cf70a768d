"""Keeping every source read and heard."""
