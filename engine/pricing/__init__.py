"""A run's facts and a device -> priced rows and elapsed time."""
