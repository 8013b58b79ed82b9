"""Plays a run's stretches on a board's cores. See docs/parallel.md."""
