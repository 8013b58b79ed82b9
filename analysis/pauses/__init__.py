"""Instances of spans, and what stop-the-world pauses leave to the application."""
