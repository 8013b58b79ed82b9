"""The guest's Linux: loader, memory, processes, signals, files and system calls."""
