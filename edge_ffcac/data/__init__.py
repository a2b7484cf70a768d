"""Labelled clips: folders, tables and the published sets, and how they are split."""
