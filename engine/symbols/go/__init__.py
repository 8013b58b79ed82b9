"""What a Go program keeps of its own functions and lines."""
