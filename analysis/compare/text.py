"""A comparison's figures as people read them."""

from blockwatt.analysis.compare.result import Row
from blockwatt.analysis.table.model import AMOUNT, COUNT, JOULES, SECONDS

#: What each metric is called.
NOUNS = {"joules": "energy", "cycles": "cycles", "seconds": "time", "instructions": "instructions"}
UNITS = {"joules": JOULES, "cycles": AMOUNT, "seconds": SECONDS, "instructions": COUNT}


def amount(value: float, metric: str) -> str:
    return UNITS[metric].show(value)


def signed(value: float, metric: str) -> str:
    return f"{'+' if value > 0 else '-'}{amount(abs(value), metric)}" if value else "0"


def change(row: Row, metric: str, side: int = 1) -> str:
    """In percent while that is easy to read, and as a factor from twice the cost on."""
    if not row.difference(metric, side):
        return "="
    ratio = row.ratio(metric, side)
    if ratio is None:
        return "new"
    if not ratio:
        return "gone"
    if ratio >= 2:
        return f"{ratio:.2f}x" if ratio < 100 else f"{ratio:,.0f}x"
    if abs(ratio - 1) < 0.0005:
        return "+<0.1%" if ratio > 1 else "-<0.1%"
    return f"{ratio - 1:+.1%}"
