"""Figures as people type them: "1.2GHz", "113 mW", "1e9"."""

import re
from dataclasses import dataclass, field
from decimal import Decimal

from blockwatt.base.errors import BlockwattError

_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?) ?([^\d\s.,]*)", re.ASCII)
_LONGEST_TEXT = 64


@dataclass(frozen=True)
class Quantity:
    """A kind of figure. Its range keeps every product of figures and counts finite."""

    example: str
    lowest: float
    highest: float
    unit: str = ""
    #: Lower-case suffix to power of `radix`.
    suffixes: dict[str, int] = field(default_factory=dict)
    whole: bool = False
    #: What a suffix is a power of.
    radix: int = 10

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
        if self.whole and number != int(number):
            raise BlockwattError(f"{number:g} is not a whole number; write it like {self.example}")
        return abs(float(number))

    def _parse(self, text: str) -> float:
        match = _NUMBER.fullmatch(" ".join(text.lower().split()))
        if len(text) > _LONGEST_TEXT or not match or (match[2] and match[2] not in self.suffixes):
            raise BlockwattError(
                f"cannot read {text[:_LONGEST_TEXT]!r}; write it like {self.example}"
            )
        # Decimal, so that "113 mW" is the very same number as 0.113.
        return float(Decimal(match[1]) * Decimal(self.radix) ** self.suffixes.get(match[2], 0))


@dataclass(frozen=True)
class Choice:
    """A figure that is one of a few words."""

    words: tuple[str, ...]

    def read(self, value: object) -> str:
        word = value.strip().lower() if isinstance(value, str) else None
        if word is None or word not in self.words:
            raise BlockwattError(f"expected {' or '.join(self.words)}")
        return word


_HERTZ = {"hz": 0, "khz": 3, "mhz": 6, "ghz": 9, "k": 3, "m": 6, "g": 9}
_WATTS = {"w": 0, "mw": -3, "uw": -6, "\N{MICRO SIGN}w": -6, "\N{GREEK SMALL LETTER MU}w": -6}

FREQUENCY = Quantity("1.2GHz or 600 MHz", 1e3, 1e12, " Hz", _HERTZ)
CYCLES = Quantity("3 or 0.5", 1e-6, 1e9, "", {"cycle": 0, "cycles": 0})
POWER = Quantity("1.2 W or 113 mW", 1e-12, 1e6, " W", _WATTS)
# These three may be zero, which leaves memory out of the flat model.
STATIC_POWER = Quantity("110 mW", 0, 1e6, " W", _WATTS)
ENERGY = Quantity("2.61 nJ", 0, 1, " J", {"j": 0, "mj": -3, "uj": -6, "nj": -9, "pj": -12})
SHARE = Quantity("0.01 or 1%", 0, 1, "", {"%": -2})
VOLTAGE = Quantity("1.1 V or 900 mV", 0.01, 100, " V", {"v": 0, "mv": -3})
_BYTES = {"b": 0, "k": 10, "kb": 10, "kib": 10, "m": 20, "mb": 20, "mib": 20}
CACHE_SIZE = Quantity("32K or 1M", 0, 1 << 28, " bytes", _BYTES, whole=True, radix=2)
LINE_SIZE = Quantity("64", 16, 256, " bytes", _BYTES, whole=True, radix=2)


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


def format_bytes(size: int) -> str:
    for unit, step in (("M", 1 << 20), ("K", 1 << 10)):
        if size and size % step == 0:
            return f"{size // step}{unit}"
    return f"{size} B"


def format_frequency(frequency_hz: float) -> str:
    for unit, size in (("GHz", 1e9), ("MHz", 1e6)):
        if frequency_hz >= size:
            return f"{frequency_hz / size:g} {unit}"
    return f"{frequency_hz / 1e3:g} kHz"
