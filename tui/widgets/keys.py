"""A key, what it does, and how the footer names it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Key:
    #: Characters, or Textual's names for other keys, separated by spaces.
    names: str
    action: Callable[[], object]
    #: What the footer says that it does; keys that need no telling have none.
    does: str = ""
    #: How the footer spells it, where that is not its first name.
    spelled: str = ""
    #: Whether the footer leaves it to the help where there is no room for all.
    minor: bool = False

    @property
    def label(self) -> str:
        name = self.names.split()[0]
        return self.spelled or {"escape": "Esc"}.get(name, name.title() if name[1:] else name)


def dispatch(keys: Iterable[Key], name: str) -> bool:
    """Does what the first of `keys` with that name does; whether there is one."""
    for key in keys:
        if name in key.names.split():
            key.action()
            return True
    return False


def movement_keys(move: Callable[[int], None], *, page: int, whole: int) -> list[Key]:
    page = max(1, page)
    return [
        Key("j down", lambda: move(1)),
        Key("k up", lambda: move(-1)),
        Key("pagedown ctrl+d", lambda: move(page)),
        Key("pageup ctrl+u", lambda: move(-page)),
        Key("g home", lambda: move(-whole)),
        Key("G end", lambda: move(whole)),
    ]
