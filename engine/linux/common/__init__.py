"""What all of the kernel uses: errors, the clock, waiting and random bytes."""
