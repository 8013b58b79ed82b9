"""An open run: the viewer and its edits."""
