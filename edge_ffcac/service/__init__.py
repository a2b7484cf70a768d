"""The always-on process: supervised sources, outputs, control socket and web page."""
