"""Activity times currents, one module for each kind of component."""
