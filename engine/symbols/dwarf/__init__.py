"""DWARF 2 to 5, little-endian. Not by pyelftools, which takes ten to fifty times as long."""
