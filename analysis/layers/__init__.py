"""Cost by the parts of a managed runtime."""
