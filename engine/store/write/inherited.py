"""Keeps the values of inherited variables, which may be secrets, out of a run."""

import os
import re

from blockwatt.engine.options import GuestOptions

#: Shorter values are flags and numbers, which commands have by chance.
_SHORTEST_SECRET = 6


class Inherited:
    def __init__(self, options: GuestOptions) -> None:
        self._names = options.inherited
        values = ((name, options.env[name]) for name in sorted(options.inherited, reverse=True))
        self._secrets = {
            value: f"${name}"
            for name, value in values
            if len(value) >= _SHORTEST_SECRET
            and not os.path.exists(value)
            and not any(value in word for word in options.argv)
        }
        self._pattern = "|".join(map(re.escape, sorted(self._secrets, key=len, reverse=True)))

    def environment(self, variables: dict[str, str]) -> dict[str, str | None]:
        return {name: None if name in self._names else value for name, value in variables.items()}

    def masked(self, text: str) -> str:
        """With $NAME where a shell has put a variable's value."""
        if not self._secrets:
            return text
        return re.sub(self._pattern, lambda found: self._secrets[found[0]], text)
