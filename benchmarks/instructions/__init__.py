"""Compares each instruction form under Blockwatt with a reference. See docs/instructions.md."""
