"""Typed readers: the only SQL by which the private tables are read."""
