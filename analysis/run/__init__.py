"""A run in memory: its facts, a selection of them, and their prices."""
