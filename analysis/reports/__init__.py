"""Each kind of table: its fields and its rows."""
