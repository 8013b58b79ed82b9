"""What a phone's components draw: its power profile, and models fitted to a meter."""
