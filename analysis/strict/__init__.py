"""What strict mode caught."""
