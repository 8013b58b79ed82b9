"""Functions: what each costs, and who calls it."""
