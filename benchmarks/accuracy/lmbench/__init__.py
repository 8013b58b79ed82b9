"""lmbench and UnixBench's loops as guests, for the subject `kernel`."""
