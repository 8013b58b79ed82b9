"""Processes and threads: their state, their beginning and end, and what they send each other."""
