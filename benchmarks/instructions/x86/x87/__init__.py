"""The x87, and the instructions that save and load floating-point state."""
