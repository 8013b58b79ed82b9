"""A whole phone's energy, from its power profile and a record of what it did.

`charge/` multiplies `activity/` by `currents/`, and `collect/` polls a phone for its activity.
The modules here join them to a run and add up the result.
"""
