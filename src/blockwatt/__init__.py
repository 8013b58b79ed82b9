"""Blockwatt: block counts, cycles and energy of unmodified Linux programs."""
