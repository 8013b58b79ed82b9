"""Guest memory: the physical arena, and each process's address space."""
