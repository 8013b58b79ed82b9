"""A device: its figures, its file, and edits to it. The bundled ones are in `cores/`."""
