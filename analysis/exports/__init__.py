"""A run in the formats of other tools: one module a format, listed in `formats`."""
