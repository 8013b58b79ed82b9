"""A whole phone's energy, from its power profile and a record of what it did."""
