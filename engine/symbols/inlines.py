"""Which function's source an instruction came from, where the compiler has inlined."""

from typing import NamedTuple

NO_SITE = -1


class Site(NamedTuple):
    """One copy of a function's code: inlined into another site, or else the function itself."""

    #: Demangled. Empty if it cannot be read.
    name: str
    #: Tells the function from others of its name. Where it is declared, if that is known.
    file: str | None
    line: int
    #: An earlier site, or NO_SITE.
    parent: int = NO_SITE
    #: Where the parent calls it.
    call_file: str | None = None
    call_line: int = 0
