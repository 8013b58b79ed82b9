"""What is recorded of running code. Nothing here knows an operating system."""
