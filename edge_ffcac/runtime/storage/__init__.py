"""The home folder: the state, the event history and the installed bundle."""
