"""Blockwatt: block counts, cycles and energy of unmodified Linux programs.

The names in `__all__` are the public API; every submodule is private.
"""

from blockwatt.base.errors import BlockwattError

# The emulator's process imports this package, so nothing slow may load here, not even `typing`.
TYPE_CHECKING = False

__all__ = ["BlockwattError", "Report", "Run", "__version__", "open", "record"]

if TYPE_CHECKING:
    from blockwatt.analysis.reports.report import Report
    from blockwatt.api import Run, open, record

    __version__: str
else:

    def __getattr__(name):
        from importlib import import_module

        if name == "__version__":
            return import_module("blockwatt.engine.store.version").blockwatt_version()
        if name in __all__:
            return getattr(import_module("blockwatt.api"), name)
        raise AttributeError(f"module 'blockwatt' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
