"""Where qemu-user reports a fault otherwise than Linux's arch/mips/kernel does."""

import dataclasses
import functools

import numpy as np

from instructions.forms import CODE, Encoding, Form
from instructions.mips.encoding import REGIMM, SPECIAL, code, uses_fpu

SIGTRAP, SIGFPE, SIGBUS, SIGSEGV = 5, 8, 10, 11
_SI_KERNEL, _FPE_FLTUNK = 0x80, 14
_KERNEL_SPACE = 1 << 31
_BREAK, _CONDITIONAL_TRAPS = 13, range(48, 55)
#: The `si_code` of SIGFPE by the code of a trap; and by FCSR's causes, from inexact to invalid.
_ARITHMETIC_CODES, _FLOAT_CODES = {6: 2, 7: 1}, (6, 5, 4, 3, 7)


def _amend(results):
    signal = results["signal"]
    if not signal.any():
        return
    # The processor takes an address of the kernel's for an address error, as it does a misaligned
    # one. Linux tells nothing of the address.
    signal[(signal == SIGSEGV) & (results["si_addr"] >= _KERNEL_SPACE)] = SIGBUS
    results["si_code"][signal == SIGBUS] = _SI_KERNEL
    results["si_addr"][(signal == SIGBUS) | (signal == SIGTRAP)] = 0
    # In a delay slot the address is the branch's.
    results["si_addr"][signal == SIGFPE] = results["pc"][signal == SIGFPE]
    # Only the causes that are enabled count, and they are cleared.
    trapped = results["fcsr"] >> 12 & (results["fcsr"] >> 7 & 31 | 32)
    results["fcsr"] ^= trapped << 12
    results["si_code"][trapped != 0] = _FPE_FLTUNK
    for bit, si_code in enumerate(_FLOAT_CODES):
        results["si_code"][trapped >> bit & 1 == 1] = si_code


def form(name, encodings, **details):
    return Form(name, encodings, amend=_amend, **details)


def _amend_trap(results, *, number, is_break):
    here = (results["signal"] == SIGTRAP) & np.isin(results["pc"], (CODE, CODE + 4))
    if number in _ARITHMETIC_CODES:
        results["signal"][here], results["si_code"][here] = SIGFPE, _ARITHMETIC_CODES[number]
    elif not is_break:
        results["si_code"][here] = _SI_KERNEL


def encoding(*words):
    """Linux goes by the kind and the code of a trap among the words, and qemu-user does not."""
    for word in words:
        opcode, function, low, high = word >> 26, word & 63, word >> 6 & 1023, word >> 16 & 1023
        is_break = opcode == SPECIAL and function == _BREAK
        if is_break or (opcode == SPECIAL and function in _CONDITIONAL_TRAPS):
            number = low << 10 | high if is_break and high else low
        elif opcode == REGIMM and high & 24 == 8:
            number = 0
        else:
            continue
        amend = functools.partial(_amend_trap, number=number, is_break=is_break)
        return Encoding(code(*words), amend=amend)
    return Encoding(code(*words))


def in_mode(target, forms):
    """The second mode of the FPU needs only the encodings that use it."""
    for each in forms:
        kept = [e for e in each.encodings if "-mfp64" not in target.flags or _uses_fpu(e.code)]
        if kept:
            yield dataclasses.replace(each, encodings=kept)


def _uses_fpu(words):
    return any(map(uses_fpu, memoryview(words).cast("I")))
