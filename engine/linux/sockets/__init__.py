"""Sockets between guests, and those of the host."""
