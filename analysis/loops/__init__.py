"""A run's loops: their nesting, their exact counts, and what bounds them."""
