"""From the emulator's events to committed rows."""
