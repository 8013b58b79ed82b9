"""System calls, one module a family. Importing a module registers its calls."""
