"""Unicorn's Python binding, and the error for a Unicorn that Blockwatt cannot use."""

import os

import unicorn

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.cpu import _probe

__all__ = ["Uc", "refusal", "uclib"]


def refusal(reason: str) -> BlockwattError:
    return BlockwattError(
        f"cannot use the Unicorn in {os.path.dirname(unicorn.__file__)}: {reason}; "
        f"install the wheel of unicorn {_probe.UNICORN_VERSION}"
    )


try:
    from unicorn.unicorn_py3.unicorn import Uc, uclib
except ImportError:
    raise refusal("its Python binding is of another version") from None
