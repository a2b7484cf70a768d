"""Seeded sound, for calibrating, trying and timing with no recordings."""
