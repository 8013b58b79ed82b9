"""Writes fitted figures into the bundled devices' files, and leaves their other lines alone."""

import re

from common import REPOSITORY

from blockwatt.base import units

_UNITS = {"_w": "W", "_j": "J"}


def write(name, changes):
    (path,) = (REPOSITORY / "costs/devices").glob(f"*/{name}.toml")
    # By heading; what comes before the first has none.
    first, *rest = re.split(r"(?m)^(\[.*\])\n", path.read_text())
    sections = {"": first} | dict(zip(rest[::2], rest[1::2], strict=True))
    for cluster, key, value, source in changes:
        group, _, last = key.rpartition(".")
        heading = f"[clusters.{cluster}]" if cluster else f"[{group}]" * bool(group)
        key = key if cluster else last
        value = _written(key, value)
        line = (
            f'{key} = {{ value = {value}, basis = "{source.basis}", source = "{source.text}" }}\n'
        )
        text = sections.get(heading, "").rstrip("\n") + "\n" * (heading in sections)
        text, found = re.subn(rf"(?m)^{re.escape(key)} = .*\n", line, text)
        sections[heading] = text + line * (not found)
    parts = (f"{heading}\n{text}".strip("\n") for heading, text in sections.items())
    path.write_text("\n\n".join(parts) + "\n")


def _written(key, value):
    if key == "voltages":
        points = (f'["{hertz / 1e6:g} MHz", {volts:.4g}]' for hertz, volts in value)
        return f"[{', '.join(points)}]"
    if isinstance(value, str):
        return f'"{value}"'
    rounded = float(f"{value:.4g}")
    return f'"{units.exact(rounded, _UNITS[key[-2:]])}"' if key[-2:] in _UNITS else f"{rounded:g}"
