"""The keys of `--set`. This is apart so that a note on one loads no device."""

from blockwatt.base.text import fold


def split_key(key: str) -> tuple[str, str]:
    """The cluster in "clusters.big.l2.size", or "" for none, and the figure."""
    first, *rest = key.split(".", 2)
    if fold(first) in ("clusters", "cluster") and len(rest) == 2:
        return rest[0].replace('"', ""), rest[1]
    return "", key
