"""The one exception that Blockwatt raises for failures a user can mend."""

from collections.abc import Iterator
from contextlib import contextmanager


class BlockwattError(Exception):
    """Its text is one line that names the cause and, where there is one, the way out."""


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Put the subject before any complaint from within."""
    try:
        yield
    except BlockwattError as error:
        raise BlockwattError(f"{subject}: {error}") from None
