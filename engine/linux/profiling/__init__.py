"""What is recorded of the guests beside their output: counts, calls, misses and spans."""
