"""Names the code that a guest generates."""
