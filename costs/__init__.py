"""Block bytes to instructions, and instructions to cycles and joules on a device."""
