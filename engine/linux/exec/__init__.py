"""From a command, or a call of `execve`, to a program in memory."""
