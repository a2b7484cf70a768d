"""The page, its API and the control socket."""
