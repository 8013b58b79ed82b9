"""The compiled programs: how each is built or fetched, and recorded."""
