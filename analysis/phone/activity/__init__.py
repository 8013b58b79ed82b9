"""What a phone's components did, from logs."""
