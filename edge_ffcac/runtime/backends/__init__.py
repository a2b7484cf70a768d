"""The places where an extractor's graphs can run."""
