"""Makes out from system calls what the profiler records: I/O, and strict mode's violations."""
