"""Two runs, or one run priced in several ways, side by side."""
