"""How fast this machine enrolls and listens."""
