"""Which process, image, function or category of one side is which of another."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from blockwatt.analysis.compare import names


class Key(NamedTuple):
    name: str
    #: Of a function.
    image: str | None = None

    @property
    def stripped(self) -> bool:
        """Whether it stands for all of an image's code that has no symbol."""
        if self.image is None:
            return False
        return self.name in (f"<{self.image}>", f"<{names.without_folder(self.image)}>")


#: For each side, its key or None.
Match = list[Key | None]
#: From a side's number and one of its keys, what must be equal; None matches nothing.
_Likeness = Callable[[int, Key], Hashable]


def match(by: str, sides: Sequence[Iterable[Key]], programs: Sequence[str | None]) -> list[Match]:
    """Every key is in one match. `programs` names each side's first process, or else its image."""

    def same(_side: int, key: Key) -> Hashable:
        return key

    def program(side: int, key: Key) -> Hashable:
        return key.name == programs[side] or None

    if by == "function":
        return _match_functions([list(keys) for keys in sides], programs)
    if by == "image":
        return _match(
            sides,
            same,
            program,
            lambda _, key: names.without_folder(key.name),
            lambda _, key: names.without_version(key.name),
        )
    return _match(sides, same, program) if by == "process" else _match(sides, same)


def _match_functions(sides: list[list[Key]], programs: Sequence[str | None]) -> list[Match]:
    images = [dict.fromkeys(Key(key.image or "") for key in keys) for keys in sides]
    numbers = {
        (side, image.name): number
        for number, found in enumerate(match("image", images, programs))
        for side, image in enumerate(found)
        if image
    }

    def in_image(shorten: Callable[[str], str]) -> _Likeness:
        return lambda side, key: (numbers[side, key.image or ""], anywhere(shorten)(side, key))

    def anywhere(shorten: Callable[[str], str]) -> _Likeness:
        return lambda _, key: None if key.stripped else shorten(key.name)

    # A function may also move to another image, as when a program is linked statically.
    shortenings: list[Callable[[str], str]] = [str, names.without_signature, names.without_alias]
    return _match(sides, *map(in_image, shortenings), *map(anywhere, shortenings))


def _match(sides: Sequence[Iterable[Key]], *likenesses: _Likeness) -> list[Match]:
    """Each likeness in turn joins what is still incomplete, where it leaves no doubt."""
    pending = [{side: key} for side, keys in enumerate(sides) for key in keys]
    done = []
    for likeness in likenesses:
        alike = defaultdict(list)
        for found in pending:
            alike[likeness(*next(iter(found.items())))].append(found)
        pending = alike.pop(None, [])
        for candidates in alike.values():
            joined = {side: key for found in candidates for side, key in found.items()}
            if len(joined) < sum(map(len, candidates)):
                pending += candidates
            elif len(joined) < len(sides):
                pending.append(joined)
            else:
                done.append(joined)
    return [[found.get(side) for side in range(len(sides))] for found in done + pending]
