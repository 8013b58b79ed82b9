"""How a thread takes a signal. Numbers are the guest ISA's own throughout."""
