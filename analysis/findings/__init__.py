"""What to fix in a run, and what is at stake."""
