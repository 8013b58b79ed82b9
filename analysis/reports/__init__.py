"""Each kind of table: its fields and its rows.

A row's `share` is a fraction of the selection's energy, unless its comment says otherwise, and its
`misses` are None in a run that simulated no caches. Text comes from guests and users as it is:
whoever shows it must escape it.
"""
