"""Figures as people read them."""

import math

#: Stands before a figure that nobody typed.
MEAN = "~"
_PREFIXES = {-4: "p", -3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G", 4: "T", 5: "P"}


def si(value: float, unit: str = "") -> str:
    """Three significant digits and an SI prefix, as in "1.20 GHz", "35.2 µJ" or "812 M"."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g} {unit}".rstrip()
    # Round first, so that 999.7 becomes 1.00 k and not 1000.
    digits, exponent = f"{value:.2e}".split("e")
    step, shift = divmod(int(exponent), 3)
    if step not in _PREFIXES:
        return f"{value:.2e} {unit}".rstrip()
    return f"{float(digits) * 10**shift:.{2 - shift}f} {_PREFIXES[step]}{unit}".rstrip()


def joules(value: float) -> str:
    return si(value, "J")


def watts(value: float) -> str:
    return si(value, "W")


def exact(value: float, unit: str) -> str:
    """A figure that someone typed, with all its digits: "109.613 mW"."""
    step = min(max(int(f"{value:e}".split("e")[1]) // 3, min(_PREFIXES)), max(_PREFIXES))
    return f"{value / 1000**step:.10g} {_PREFIXES[step]}{unit}"


def count(value: float) -> str:
    """As `si`, but small numbers have no prefix and whole ones no decimals."""
    return f"{value:.3g}" if abs(value) < 999.5 else si(value)


def brief_count(value: float) -> str:
    """As `count`, but in full where that is no longer."""
    return f"{value:.0f}" if 99.5 <= value < 9_999.5 else count(value)


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def duration(seconds: float) -> str:
    """As `si`, but nobody counts in kiloseconds."""
    return si(seconds, "s") if seconds < 999.5 else f"{seconds:,.0f} s"


def clock(seconds: float) -> str:
    """Wall time, as 4:07 or 26:03:00."""
    minutes, rest = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def size(size_bytes: int) -> str:
    return f"{size_bytes} B" if size_bytes < 1000 else si(size_bytes, "B")
