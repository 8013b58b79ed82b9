"""Energy figures fitted to meter readings."""
