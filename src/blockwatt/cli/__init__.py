"""The command line: `main.py`, and one thin module a verb."""
