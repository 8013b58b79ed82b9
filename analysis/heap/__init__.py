"""The heap profile: who allocates, how much, and what is left."""
