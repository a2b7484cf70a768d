"""Protocols, metrics and plots, measured on the runtime itself."""
