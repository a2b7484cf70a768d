"""Detection, measured on long recordings with labelled events."""
