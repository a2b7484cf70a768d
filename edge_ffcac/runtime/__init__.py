"""Everything that runs on the device: audio in, extractor, ridge, state, enrollment and detection."""
