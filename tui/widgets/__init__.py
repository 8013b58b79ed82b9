"""What draws on the screen. None of it asks a run for anything."""
