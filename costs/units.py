"""Figures as people type them: "1.2GHz", "113 mW", "1e9"."""

import re
from dataclasses import dataclass, field
from decimal import Decimal

from blockwatt.errors import BlockwattError

_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?) ?([^\d\s.,]*)", re.ASCII)
_LONGEST_TEXT = 64


@dataclass(frozen=True)
class Quantity:
    """A kind of figure. Its range keeps every product of figures and counts finite."""

    example: str
    lowest: float
    highest: float
    unit: str = ""
    #: Lower-case suffix to power of ten.
    suffixes: dict[str, int] = field(default_factory=dict)

    def read(self, value: object) -> float:
        """Check a number, or parse text, and give it in the base unit."""
        if isinstance(value, str):
            number: float = self._parse(value)
        elif isinstance(value, int | float) and not isinstance(value, bool):
            number = value
        else:
            raise BlockwattError(f"expected a number, such as {self.example}")
        if not self.lowest <= number <= self.highest:
            raise BlockwattError(
                f"{str(value)[:_LONGEST_TEXT].strip()} is not between {self.lowest:g} and "
                f"{self.highest:g}{self.unit}; write it like {self.example}"
            )
        return abs(float(number))

    def _parse(self, text: str) -> float:
        match = _NUMBER.fullmatch(" ".join(text.lower().split()))
        if len(text) > _LONGEST_TEXT or not match or (match[2] and match[2] not in self.suffixes):
            raise BlockwattError(
                f"cannot read {text[:_LONGEST_TEXT]!r}; write it like {self.example}"
            )
        # Decimal, so that "113 mW" is the very same number as 0.113.
        return float(Decimal(match[1]).scaleb(self.suffixes.get(match[2], 0)))


_HERTZ = {"hz": 0, "khz": 3, "mhz": 6, "ghz": 9, "k": 3, "m": 6, "g": 9}
_WATTS = {"w": 0, "mw": -3, "uw": -6, "\N{MICRO SIGN}w": -6, "\N{GREEK SMALL LETTER MU}w": -6}

FREQUENCY = Quantity("1.2GHz or 600 MHz", 1e3, 1e12, " Hz", _HERTZ)
CYCLES = Quantity("3 or 0.5", 1e-6, 1e9, "", {"cycle": 0, "cycles": 0})
POWER = Quantity("1.2 W or 113 mW", 1e-12, 1e6, " W", _WATTS)
# These three may be zero, which leaves memory out of the flat model.
STATIC_POWER = Quantity("110 mW", 0, 1e6, " W", _WATTS)
ENERGY = Quantity("2.61 nJ", 0, 1, " J", {"j": 0, "mj": -3, "uj": -6, "nj": -9, "pj": -12})
SHARE = Quantity("0.01 or 1%", 0, 1, "", {"%": -2})


def _parse(what: str, quantity: Quantity, text: str | float) -> float:
    try:
        return quantity.read(text)
    except BlockwattError as error:
        raise BlockwattError(f"{what}: {error}") from None


def parse_frequency(text: str | float) -> float:
    """In hertz, which is also what a bare number means."""
    return _parse("frequency", FREQUENCY, text)


def parse_power(text: str | float) -> float:
    """In watts, which is also what a bare number means."""
    return _parse("power", POWER, text)


def parse_cycles(text: str | float) -> float:
    return _parse("cycles", CYCLES, text)


def format_frequency(frequency_hz: float) -> str:
    for unit, size in (("GHz", 1e9), ("MHz", 1e6)):
        if frequency_hz >= size:
            return f"{frequency_hz / size:g} {unit}"
    return f"{frequency_hz / 1e3:g} kHz"
