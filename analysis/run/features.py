"""A note on crypto instructions that a device has, and that the guest was not told of."""

import re

import numpy as np

from blockwatt.analysis.run.selection import Selection
from blockwatt.base import units
from blockwatt.costs.devices.device import Device
from blockwatt.costs.models.notes import device_flag

_CRYPTO = frozenset({"aes", "pmull", "sha1", "sha2", "crc32", "pclmulqdq", "sha_ni"})
#: Functions and libraries that have a version for those instructions.
_NAMES = re.compile(r"crypt|nettle|openssl|sha_?(1|224|256)|(?<![a-z])aes|crc32|ghash|gcm", re.I)
_SOME_SHARE = 0.05


def unoffered(device: Device, selection: Selection) -> list[str]:
    run, code = selection.facts.run, selection.facts.code
    unseen = (device.features_for(run.isa) & _CRYPTO).difference(run.features)
    if not unseen or not run.features:
        return []
    symbols = [number for number, name in enumerate(code.symbols) if _NAMES.search(name)]
    images = [number for number, name in code.images.items() if _NAMES.search(name)]
    blocks = np.isin(code.symbol_id, symbols) | np.isin(code.image_id, images)
    executed = selection.block_counts * code.instructions
    share = executed[blocks].sum() / max(executed.sum(), 1)
    if share < _SOME_SHARE:
        return []
    return [
        f"{device.name} may be much faster than this: the run was recorded without its "
        f"{', '.join(sorted(unseen))}, and {units.percent(share)} of instructions are in code "
        f"that is named like cryptography. Record with {device_flag(device)}."
    ]
