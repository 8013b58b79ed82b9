"""What guests can open. Nothing here blocks: an object raises BlockingIOError and has queues."""
