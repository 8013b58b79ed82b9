"""Which Blockwatt this is."""


def blockwatt_version() -> str:
    import importlib.metadata

    try:
        return importlib.metadata.version("blockwatt")
    except importlib.metadata.PackageNotFoundError:
        return "unknown"
