"""What a graph must pass before it goes in a bundle."""
