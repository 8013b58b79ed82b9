"""Signals: their state, sending and delivery. Numbers are the guest ISA's own throughout."""
