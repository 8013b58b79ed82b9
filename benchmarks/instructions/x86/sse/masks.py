"""What the manuals leave open."""

import signal

import numpy as np

from instructions.forms import Mask

#: Each of two estimates may be off by 1.5 * 2^-12. Blockwatt's is the quotient itself.
_ESTIMATE_ERROR = 1.5 * 2**-12 + 2**-22
_LEAST_NORMAL = 2.0**-126


def _by_lane(field: np.ndarray, kind: str) -> np.ndarray:
    return np.ascontiguousarray(field).view(kind)


def _to_bytes(lanes: np.ndarray) -> np.ndarray:
    return np.repeat(lanes, 16 // lanes.shape[-1], axis=-1)


def _estimates_agree(before, expected, got):
    with np.errstate(invalid="ignore"):
        theirs, ours = (_by_lane(cases["xmm"], "f4").astype("f8") for cases in (expected, got))
        close = (abs(theirs - ours) <= _ESTIMATE_ERROR * abs(ours)) & np.isfinite(ours)
        # Near the least normal number, an estimate may be tiny and so become zero.
        larger, smaller = np.maximum(abs(theirs), abs(ours)), np.minimum(abs(theirs), abs(ours))
        borders = (smaller == 0) & (abs(larger / _LEAST_NORMAL - 1) <= 2 * _ESTIMATE_ERROR)
    return _to_bytes((close | borders) & (np.signbit(theirs) == np.signbit(ours)))


def _both_nan(kind: str):
    def bits(before, expected, got):
        theirs, ours = (np.isnan(_by_lane(cases["xmm"], kind)) for cases in (expected, got))
        return _to_bytes(theirs & ours)

    return bits


def _faulted(before, expected, got):
    """One case has the stray stores of all."""
    return np.full(len(expected), (expected["signal"] == signal.SIGSEGV).any())


_ESTIMATE = Mask("makers' estimates differ within a bound", "xmm", _estimates_agree)
_WHICH_NAN = "which of several NaNs a dot product gives depends on the chip"
_IN_PARTS = "a chip may store the halves apart, and find either one's fault first"
_BY_MNEMONIC = {
    "maskmovdqu": [Mask(_IN_PARTS, field, _faulted) for field in ("si_addr", "stray")],
    **{name: [_ESTIMATE] for name in ("rcpps", "rcpss", "rsqrtps", "rsqrtss")},
    "dpps": [Mask(_WHICH_NAN, "xmm", _both_nan("f4"))],
    "dppd": [Mask(_WHICH_NAN, "xmm", _both_nan("f8"))],
}


def masks(mnemonic: str) -> list[Mask]:
    return _BY_MNEMONIC.get(mnemonic, [])
