"""What export measures on audio: embedding statistics and INT8 ranges."""
