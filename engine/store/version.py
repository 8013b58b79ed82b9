"""Which Blockwatt this is."""

import importlib.metadata


def blockwatt_version() -> str:
    try:
        return importlib.metadata.version("blockwatt")
    except importlib.metadata.PackageNotFoundError:
        return "unknown"
