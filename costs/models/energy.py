"""To be deleted."""

from blockwatt.costs.devices.voltages import sweep_frequencies as sweep_frequencies
