"""The emulator's process: starting it, the pipes to it, and ending it."""
