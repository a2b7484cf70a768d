"""The extractor in torch: backbones, pooling and fusion."""
