"""/dev: devices, terminals, and the first process's standard streams."""
