"""The one thing that is masked."""

import numpy as np

from instructions.forms import Mask

_CAUSED_INVALID = 1 << 16


def _is_operand_nan(before, expected, got):
    """Bits of the results that are a quiet NaN operand, where the reference has the default NaN."""
    bits = np.zeros_like(got["fpr"])
    no_invalid = (expected["fcsr"] & _CAUSED_INVALID == 0)[:, None]

    def payloads(cases, kind, width):
        """Of quiet NaNs, by their first 22 bits; -1 for anything else."""
        values = cases["fpr"].copy().view(kind) << kind(1) >> kind(1)
        infinity = np.array(np.inf, f"f{values.itemsize}").view(kind)
        is_quiet = (values > infinity) & (values >> kind(width - 1) & kind(1) == 0)
        return np.where(is_quiet, (values - infinity >> kind(width - 23)).astype(np.int64), -1)

    formats = ((np.uint32, 23), (np.uint64, 52))
    operands = np.hstack([payloads(before, *each) for each in formats])
    for kind, width in formats:
        ours = payloads(got, kind, width)
        is_operand = (ours >= 0) & (ours[:, :, None] == operands[:, None, :]).any(axis=2)
        is_default = payloads(expected, kind, width) == (1 << 22) - 1
        bits.view(kind)[is_default & is_operand & no_invalid] = np.iinfo(kind).max
    return bits


QUIET_NAN = Mask(
    "Any quiet NaN operand may be the result (volume I-A, 6.3.1.5); qemu-user gives the default",
    "fpr",
    _is_operand_nan,
)
