"""Names for addresses: images and their symbols."""
