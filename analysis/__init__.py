"""A run -> answers. Nothing here draws; the TUI and the verbs show what it returns."""
