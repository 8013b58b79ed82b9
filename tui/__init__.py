"""The terminal interface. It draws snapshots and computes nothing; none of it is public API."""
