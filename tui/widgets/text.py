"""Turns figures and untrusted text into what a cell shows."""

from rich.cells import cell_len, set_cell_size

from blockwatt.analysis.run.snapshots import CategoryRow
from blockwatt.base import units
from blockwatt.base.units import si

_EIGHTHS = " ▏▎▍▌▋▊▉"


def plain(text: str) -> str:
    """`text` with whatever a terminal would act on spelled out, as in `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else _spelled(char) for char in text)


def _spelled(char: str) -> str:
    if "\udc80" <= char <= "\udcff":  # An undecodable byte of a file name or of output.
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char.encode("unicode_escape").decode("ascii")


def fit(text: str, width: int, *, right: bool = False) -> str:
    """`text` in exactly `width` cells, with an ellipsis where it was cut."""
    if width <= 0:
        return ""
    spare = width - cell_len(text)
    if spare < 0:
        return set_cell_size(text, width - 1) + "…"
    return " " * spare + text if right else text + " " * spare


def shortened(name: str, width: int) -> str:
    """A name with an offset gives up its own end first, since offsets tell its rows apart."""
    symbol, plus, offset = name.rpartition("+0x")
    room = width - len(plus + offset)
    return fit(symbol, room) + plus + offset if plus and 4 <= room < cell_len(symbol) else name


def joules(value: float) -> str:
    return si(value, "J")


def seconds(value: float) -> str:
    return si(value, "s") if value < 999.5 else f"{value:.0f} s"


def watts(value: float) -> str:
    return si(value, "W")


def cycles_each(row: CategoryRow) -> str:
    return (
        "-"
        if row.cycles_each is None
        else units.cycles_each(row.cycles_each, typed=row.cycles_typed)
    )


def power_each(row: CategoryRow) -> str:
    return "-" if row.power_w is None else units.power_each(row.power_w, typed=row.power_typed)


def typed_figures(row: CategoryRow) -> str:
    """What an instruction that is moved to the category is charged, if that is not its own cost."""
    typed = [f"{cycles_each(row)} cyc"] * row.cycles_typed + [power_each(row)] * row.power_typed
    return ", ".join(typed)


def size(value: int) -> str:
    return f"{value} B" if value < 1000 else si(value, "B")


def count(value: float) -> str:
    """In full while it is short."""
    return f"{value:.0f}" if 99.5 <= value < 9_999.5 else units.count(value)


def frequency(hertz: float) -> str:
    return f"{hertz / 1e9:g} GHz" if hertz >= 1e9 else f"{hertz / 1e6:g} MHz"


def bar(share: float, width: int) -> str:
    """A bar that fills `share` of `width` cells; what is above zero always shows."""
    if not share > 0:
        return ""
    whole, part = divmod(max(1, round(min(share, 1) * width * 8)), 8)
    return "█" * whole + _EIGHTHS[part].strip()


def plural(amount: int, noun: str) -> str:
    if amount == 1:
        return f"1 {noun}"
    return f"{amount:,} {noun}{'es' if noun.endswith('s') else 's'}"
