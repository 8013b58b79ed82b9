"""A program in, a run out."""
