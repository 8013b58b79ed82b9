"""Figures as people type them: "1.2GHz", "113 mW", "1e9"."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from numbers import Real
from typing import cast

from blockwatt.base.errors import BlockwattError, about

_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?) ?([^\d\s.,]*)", re.ASCII)
_GROUPS = re.compile(r"^[1-9]\d*(?:,\d{3}|_\d+)+(?!\d)", re.ASCII)
_LONGEST_TEXT = 64


@dataclass(frozen=True)
class Quantity:
    """A kind of figure. Its range keeps every product of figures and counts finite."""

    example: str
    lowest: float
    highest: float
    unit: str = ""
    #: In lower case, each with its factor. Decimal, so that "113 mW" is the very same as 0.113.
    suffixes: Mapping[str, Decimal] = field(default_factory=dict)
    whole: bool = False
    #: Whether 1,000 is a thousand. In a measure, the comma may as well be a decimal one.
    grouped: bool = False

    def within(self, lowest: float, highest: float, example: str) -> "Quantity":
        return replace(self, lowest=lowest, highest=highest, example=example)

    def read(self, value: object) -> float:
        """Check a number, or parse text, and give it in the base unit, as is a bare number."""
        return float(self._checked(value)) + 0.0

    def read_int(self, value: object) -> int:
        """As `read`, but exact however large, and rounded down."""
        return int(self._checked(value))

    def _checked(self, value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, str | Real):
            raise BlockwattError(f"expected a number, such as {self.example}")
        number = self._parse(value) if isinstance(value, str) else cast(float, value)
        if not self.lowest <= number <= self.highest:
            cause = f"between {self.lowest:g} and {self.highest:g}{self.unit}"
        elif self.whole and number != int(number):
            cause = "a whole number"
        else:
            return number
        typed = str(value)[:_LONGEST_TEXT].strip()
        raise BlockwattError(f"{typed} is not {cause}; write it like {self.example}")

    def _parse(self, text: str) -> float:
        bare = " ".join(text.lower().split())
        if self.grouped:
            bare = _GROUPS.sub(lambda digits: re.sub("[,_]", "", digits[0]), bare)
        match = _NUMBER.fullmatch(bare)
        if len(text) > _LONGEST_TEXT or not match or (match[2] and match[2] not in self.suffixes):
            raise BlockwattError(
                f"cannot read {text[:_LONGEST_TEXT]!r}; write it like {self.example}"
            )
        number = Decimal(match[1]) * self.suffixes.get(match[2], 1)
        return int(number) if number == int(number) else float(number)


@dataclass(frozen=True)
class Choice:
    """A figure that is one of a few words."""

    words: tuple[str, ...]

    def read(self, value: object) -> str:
        word = value.strip().lower() if isinstance(value, str) else None
        if word is None or word not in self.words:
            raise BlockwattError(f"expected {' or '.join(self.words)}")
        return word


@dataclass(frozen=True)
class Word:
    """A figure that is 32 bits, which people know in hexadecimal."""

    example: str

    def read(self, value: object) -> str:
        if isinstance(value, str) and re.fullmatch(r"\s*(0x[0-9a-f]{1,8}|0)\s*", value.lower()):
            value = int(value, 16)
        if isinstance(value, bool) or not isinstance(value, int) or not 0 <= value < 1 << 32:
            raise BlockwattError(f"expected 32 bits in hexadecimal, such as {self.example}")
        return hex(value)


def scaled(*units: str, by: Mapping[str, int] | None = None) -> dict[str, Decimal]:
    """The suffixes for these units: bare, and after each prefix for a power of ten."""
    powers = {"": 0, **(by or {})}
    return {p + unit: Decimal(10) ** power for p, power in powers.items() for unit in units}


#: Case is ignored, so a quantity takes one or the other.
LARGE = {"k": 3, "m": 6, "g": 9, "t": 12}
SMALL = {"m": -3, "n": -9, "p": -12} | dict.fromkeys("u\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}", -6)
_BYTES = {
    prefix + unit: Decimal(1024) ** power
    for power, prefix in enumerate(("", *"kmgt"))
    for unit in (("", "b", "ib") if prefix else ("b",))
}
_SECONDS = {"ms": "0.001", "s": "1", "m": "60", "min": "60", "h": "3600", "d": "86400"}

COUNT = Quantity("1000 or 10k", 0, 10**18, "", scaled("", by=LARGE), whole=True, grouped=True)
SIZE = Quantity("256 or 128K", 0, 10**18, " bytes", _BYTES, whole=True, grouped=True)
DURATION = Quantity(
    "90, 2.5s, 30m or 12h", 1e-6, 1e12, " s", {s: Decimal(n) for s, n in _SECONDS.items()}
)
SHARE = Quantity("0.01 or 1%", 0, 1, "", {"%": Decimal("0.01")})
FREQUENCY = Quantity("1.2GHz or 600 MHz", 1e3, 1e12, " Hz", scaled("", "hz", by=LARGE))
CYCLES = Quantity("3 or 0.5", 1e-6, 1e9, "", scaled("cycle", "cycles"))
NANOSECONDS = Quantity("120 ns", 0, 1e6, " ns", {"ns": Decimal(1), "us": Decimal(1000)})
POWER = Quantity("1.2 W or 113 mW", 1e-12, 1e6, " W", scaled("w", by=SMALL))
# These two may be zero, which leaves memory out of the flat model.
STATIC_POWER = POWER.within(0, 1e6, "110 mW")
ENERGY = Quantity("2.61 nJ", 0, 1, " J", scaled("j", by=SMALL))
VOLTAGE = Quantity("1.1 V or 900 mV", 0.01, 100, " V", scaled("v", by=SMALL))
CACHE_SIZE = SIZE.within(0, 1 << 28, "32K or 1M")
LINE_SIZE = SIZE.within(16, 256, "64")


def parse_frequency(text: str | float) -> float:
    with about("frequency"):
        return FREQUENCY.read(text)


def parse_frequencies(text: str | float) -> list[tuple[str, float]]:
    """From "1GHz" or "1GHz,big=2GHz": clusters with their frequencies. "" stands for all."""
    if not isinstance(text, str) or "=" not in text:
        return [("", parse_frequency(text))]
    pairs = (item.rpartition("=") for item in text.split(","))
    return [(name.strip(), parse_frequency(value)) for name, _, value in pairs]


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
