"""The processes of a live run, and its socket."""
