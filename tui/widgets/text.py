"""Turns figures and untrusted text into what a cell shows."""

from rich.cells import cell_len, set_cell_size

from blockwatt.base.text import printable

_EIGHTHS = " ▏▎▍▌▋▊▉"
#: The undecodable bytes of a file name or of output.
_BYTES = {0xDC00 + byte: f"\\x{byte:02x}" for byte in range(0x80, 0x100)}


def plain(text: str) -> str:
    """`text` with whatever a terminal would act on spelled out, as in `\\x1b`."""
    return text if text.isprintable() else printable(text.translate(_BYTES))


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


def capitalized(title: str) -> str:
    """Unlike `str.capitalize`, it leaves "CPU" as it is."""
    return title[:1].upper() + title[1:]
