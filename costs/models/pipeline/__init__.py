"""The pipeline model: cycles from issue width, ports, latencies, misses and mispredictions."""
