"""Listening to recordings on every core."""
