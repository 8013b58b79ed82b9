"""Functions: what each costs, who calls it, and its source lines."""
