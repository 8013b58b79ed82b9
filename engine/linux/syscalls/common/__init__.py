"""How a system call is declared and decoded, and the helpers that several families share."""
