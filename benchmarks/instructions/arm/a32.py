"""The forms of A32 and Thumb, with conditions and in IT blocks."""

import random
import re
from dataclasses import replace
from functools import partial

import numpy as np

from instructions.arm.operands import (
    FZ16,
    SIGNAL_WEIGHT,
    addresses,
    can_land,
    fill_vectors,
    landings,
    lane_kinds,
    matches_any,
    unallocated_forms,
)
from instructions.arm.sequences import sequences
from instructions.arm.space import A32, T16, T32, explore
from instructions.forms import MEMORY, NO_ACCESS, Encoding, Form, Mask

MENDS = {
    "a32-unallocated": ("thumb", "unallocated f8"),
    "a32-dual-products": ("arm", "smlad r*"),
    "a32-vector-alignment": ("arm", "vstr d, [[]r]|vld1.32 {d}, [[]r:0x40]"),
    "a32-ordered-alignment": ("arm", "lda r, [[]r]"),
    "a32-pair-restart": ("arm", "ldrd r, r, [[]r]"),
    "a32-from-fixed": ("arm", "vcvt.f32.s32 s, s, #"),
    "a32-javascript": ("arm", "vjcvt*"),
    "a32-complex-element": ("arm", "vcmla.f32 d, d, d[[]i], #"),
    "thumb-one-register": ("thumb", "ldm.w r, {r...}"),
    "thumb-barrier-in-it": ("thumb", "isb *"),
}

_NUMBERS = {f"r{n}": n for n in range(13)}
_NUMBERS |= {"sb": 9, "sl": 10, "fp": 11, "ip": 12, "sp": 13, "lr": 14, "pc": 15}
_ADDRESS = re.compile(
    r"\[([a-z]\w+)(?::\w+)?(?:, #([-\w]+)|, (-?)(\w+)(?:, (\w+)(?: #(\w+))?)?)?\]"
)
_MULTIPLE = re.compile(r"[vf]?(?:(?:ldm|stm)\S* (\w+)|push|pop)")
#: Linux carries these out at any address, where qemu-user raises SIGBUS.
_FIXED_UP = re.compile(r"ldm|stm|push|pop|ldrd|strd")
#: Arithmetic in half precision, which no device offers.
_HALF = re.compile(r"v(?!cvt[bt]\.|cvt\.f16\.f32|cvt\.f32\.f16)\S*\.f16|v..r\.16")
#: What the reference has and the decoder does not know: FPA, bfloat16, and matrices of bytes.
_ABSENT = [(0x0C000F00, 0x0C000100), (0x0C000F00, 0x0C000200), (0xFC000E00, 0xFC000C00)]
_ABSENT += [(0xFDB00F10, 0xFC300810), (0x0FBF0F50, 0x0EB30940), (0xF3BF0FD0, 0xF3B60640)]
_ONLY_TRAPS = re.compile(r"ldc|stc|m[cr]+c?r? |udf|bkpt|hlt|hvc|smc|rfe|srs|setpan|tt|b.?xns")
_NOT_PLAIN = re.compile(r"pc|\[[a-z]|\{|^(c?b(?![if])|svc|setend|msr|vmsr|cps|wf)")
_TAKES_PC = re.compile(
    r"(addw?|subw?|rs[bc]|adc|sbc|and|orr|eor|bic|mov|mvn|cm[pn]|tst|teq|bx|ls[lr]|asr|ror|rrx)s?"
)
#: System calls, and what a32_system.py has.
_NOT_RUN = re.compile(r"svc|setend|msr cpsr_f?s?x|mrc p1[45]")
NO_FZ16 = Mask("the reference has half precision, and so FZ16", "fpscr", FZ16)
#: adds r7, #1 in an IT block, where it sets no flags.
_FILLER = bytes.fromhex("0137")


def _shifted(values, kind, amount, carry):
    wide = values.astype(np.int32 if kind == "asr" else np.uint32).astype(np.int64)
    if kind == "rrx":
        return wide >> 1 | carry << 31
    if kind == "ror":
        return wide >> amount | wide << 32 - amount
    return wide << amount if kind == "lsl" else wide >> amount


def _aim(text, cases, draw):
    """Give the base, whatever is added to it, a value that makes a good address."""
    registers, count = cases["r"], len(cases)
    address = addresses(draw, count, 4 if _FIXED_UP.match(text) or _writes_pc(text) else 1)
    if text.startswith(("ldrd", "strd")):
        # The second word faults, and the first does not.
        address[draw.below(16, count) == 0] = NO_ACCESS - 4
    if _writes_pc(text):
        places = landings(draw, count * 128, 4) + draw.below(2, count * 128)
        cases["memory"] = places.astype("<u4").view(np.uint8).reshape(count, -1)
    if text.startswith("tb"):
        cases["memory"] = draw.choice([0x50, 0x80, 0xFF], cases["memory"].shape)
    if found := _MULTIPLE.match(text):
        registers[:, _NUMBERS[found[1] or "sp"]] = address
        return
    base, offset, minus, index, kind, amount = _ADDRESS.search(text).groups()
    added = int(offset or "0", 0)
    if base == "pc":
        if index:
            registers[:, _NUMBERS[index]] = 4 * draw.below(4, count)
        return
    if index == base:
        address //= 1 + (1 << int(amount or "0", 0))
    elif index:
        carry = cases["apsr"].astype(np.int64) >> 29 & 1
        added = _shifted(registers[:, _NUMBERS[index]], kind, int(amount or "0", 0), carry)
    registers[:, _NUMBERS[base]] = address + added if minus else address - added


def _land(cases, draw):
    cases["r"] = (landings(draw, 16 * len(cases), 4) + draw.below(2, 16 * len(cases))).reshape(
        -1, 16
    )


def _point_all(cases, draw):
    cases["r"] = MEMORY + 256


def _writes_pc(text):
    name, _, operands = text.partition(" ")
    if name.startswith(("ldm", "pop")):
        return "pc}" in operands
    is_test = name.startswith(("st", "cmp", "cmn", "tst", "teq", "vst"))
    return operands.startswith("pc") and not is_test


def _registers_in(text):
    return [word for word in re.findall(r"\w+", text) if word in _NUMBERS]


def _is_sound_access(text, address):
    """Whether the manual defines it, and `_aim` can give it an address."""
    name, (base, offset, minus, index, shift, _) = text.partition(" ")[0], address.groups()
    data, step = _registers_in(text[: address.start()]), _registers_in(text[address.end() :])
    writes_back = bool(text[address.end() :])
    if "pc" in (index, *step) or (writes_back and base in ("pc", *data)):
        return False
    if "pc" in data and (name not in ("ldr", "ldr.w", "str") or base in ("pc", index)):
        return False
    if name == "ldrd" and (data[0] == data[-1] or set(step) & set(data)):
        return False
    if base == "pc":
        is_misaligned_pair = name == "ldrd" and int(offset or "0", 0) % 4
        return bool(re.match(r"ldr(?!ex)|vldr|pl", name)) and not shift and not is_misaligned_pair
    return index != base or not (minus or shift not in (None, "lsl") or _FIXED_UP.match(text))


def _is_sound(text):
    """Whether the manual defines it, and it cannot branch to itself."""
    name, _, operands = text.partition(" ")
    # Capstone's names for what follows d31 in a list.
    if "fpinst" in operands or ("mvfr" in operands and "{" in operands):
        return False
    if address := _ADDRESS.search(text):
        return _is_sound_access(text, address)
    if found := _MULTIPLE.match(text):
        return found[1] != "pc"
    registers = _registers_in(operands)
    if "pc" not in registers:
        return True
    is_shifted_by_register = re.search(r"(ls[lr]|asr|ror)s? ", text) and "#" not in text
    if is_shifted_by_register or not _TAKES_PC.fullmatch(name):
        return False
    return not _writes_pc(text) or not (name[-1] == "s" or "#" in text or "pc" in registers[1:])


def _masks_of_pair(text):
    found = re.match(r"ldrd (\w+), \w+, (\[.*?\])", text)
    if not found or found[1] in re.findall(r"\w+", found[2]):
        return ()

    def is_unknown(before, expected, got):
        return (expected["signal"] != 0)[:, None] & (np.arange(16) == _NUMBERS[found[1]])

    return [
        Mask(
            "after a fault, a loaded register is unknown unless it is in the address",
            "r",
            is_unknown,
        )
    ]


def _is_misread(code, text, thumb):
    """In Thumb, Capstone takes other words for those of cryptography."""
    return thumb and text.startswith(("sha1", "sha2", "aes")) and code[1] & 0xEF != 0xEF


def _encoding(code, text, thumb):
    if _NOT_RUN.match(text) or _is_misread(code, text, thumb):
        return None
    if _HALF.match(text) or _ONLY_TRAPS.match(text):
        return Encoding(code, _point_all)
    if not _is_sound(text):
        return None
    if _MULTIPLE.match(text) or _ADDRESS.search(text):
        return Encoding(code, partial(_aim, text), _masks_of_pair(text))
    if found := re.match(r"(?:b(?:lx?|\w\w)?(?:\.w)? |cbn?z \w+, )#(\w+)$", text):
        return Encoding(code) if can_land(int(found[1], 0)) else None
    return Encoding(code, _land if re.match("bl?x", text) or _writes_pc(text) else None)


def _with_condition(encoding, text, space, rng):
    """The same under a condition; in Thumb, at some place in an IT block. None if it takes none."""
    condition, code = rng.randrange(14), encoding.code
    if _HALF.match(text):
        return None
    if space is A32:
        if code[3] >> 4 == 15 or re.match("crc|bkpt|hlt|hvc|udf", text):
            return None
        return replace(encoding, code=code[:3] + bytes([code[3] & 15 | condition << 4]))
    if re.match(r"b(?!ic|f|l |lx|x|kpt| |\.)|cb|cps|crc|movs \w+, \w+$", text) or code[1] >= 0xFC:
        return None
    ends_block = _writes_pc(text) or re.match(r"bl?x?\b|tb|bxj", text)
    before = rng.randrange(3) if "r7" not in text else 0
    after = 0 if ends_block else 1
    length = before + 1 + after
    mask = (rng.getrandbits(length - 1) << 1 | 1) << 4 - length
    start = bytes([condition << 4 | mask, 0xBF]) + _FILLER * before
    if len(start) % 4 and ("pc" in text or re.search(r"#0x2.......$", text)):
        return None
    return replace(encoding, code=start + code + _FILLER * after)


def _setup(name, cases, draw):
    if name.startswith("v"):
        fill_vectors(cases["d"], draw, lane_kinds(name, ".f" in name))
    elif name.startswith("sm"):
        # The only halves whose products can overflow when they are added.
        cases["r"][draw.below(3, cases["r"].shape) == 0] = 0x80008000


def _is_plain(space, word, text):
    is_special = _NOT_PLAIN.search(text) or _HALF.match(text) or _ONLY_TRAPS.match(text)
    return not is_special and not _is_misread(space.code(word), text, space is T32)


def forms(target):
    thumb = target.name == "thumb"
    spaces, rng = (T32, T16) if thumb else (A32,), random.Random(0)
    for space in spaces:
        found, suffix = explore(space), " (16 bits)" if space is T16 else ""
        for name, words in found.forms.items():
            encodings = []
            for word, text in words.items():
                if encoding := _encoding(space.code(word), text, thumb):
                    encodings.append(encoding)
                    if len(encodings) % 6 == 1:
                        encodings += filter(None, [_with_condition(encoding, text, space, rng)])
            weight = SIGNAL_WEIGHT if _HALF.match(name) or _ONLY_TRAPS.match(name) else 1
            if encodings:
                yield Form(
                    name + suffix,
                    encodings,
                    partial(_setup, name),
                    weight=weight,
                    refused=bool(_HALF.match(name)),
                    masks=[NO_FZ16] if name.startswith("vmsr") else [],
                )
        if space is not T16:
            absent = {word for word in found.unallocated if matches_any(word, _ABSENT)}
            others = [word for word in found.unallocated if word not in absent]
            yield from unallocated_forms(space, others, _point_all)
            encodings = [Encoding(space.code(word)) for word in sorted(absent)]
            yield Form("fpa, bf16 or i8mm", encodings, weight=SIGNAL_WEIGHT, refused=True)
    yield from sequences(spaces, _is_plain, lambda name: not re.match("v|sha[12]|aes", name))
