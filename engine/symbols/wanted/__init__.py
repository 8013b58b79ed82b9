"""Which functions are meant by the names that a run looks out for."""
