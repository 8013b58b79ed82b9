"""A matrix of recordings, and its tables of ratios."""
