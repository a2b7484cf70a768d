"""Sound to answers: a class for a clip, and events for a stream."""
