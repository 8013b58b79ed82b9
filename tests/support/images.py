"""Reads an image's file as a recording does."""

from blockwatt.engine.symbols.excerpt import excerpt_of
from blockwatt.engine.symbols.image import image_of
from blockwatt.engine.symbols.search import Build


def read_image(path, name="", search=None):
    with open(path, "rb") as file:
        return image_of(excerpt_of(file), Build(name or path, ran_from=path), search)
