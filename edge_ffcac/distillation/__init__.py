"""Training the default extractor: it learns to give a far, noisy sound the embedding of the clean one."""
