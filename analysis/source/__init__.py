"""What ran, by source line and by instruction; and the way in to a run's calls."""
