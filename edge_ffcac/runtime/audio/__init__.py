"""Sound in, with no knowledge of models."""
