"""A table is declared once, as fields. Each format has one renderer here."""
