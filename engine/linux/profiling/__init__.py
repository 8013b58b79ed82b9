"""Makes out what the profiler records: I/O, strict mode's violations, and waits."""
