"""The app around the panes: its bars, its keys, and the thread that feeds it."""
