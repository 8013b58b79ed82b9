"""Unicorn, what differs by ISA in the processor, and the C probes."""
