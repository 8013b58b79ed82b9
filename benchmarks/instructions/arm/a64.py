"""AArch64's forms, but for the system instructions."""

import re
from functools import partial

import numpy as np

from instructions.arm.operands import (
    SIGNAL_WEIGHT,
    TAGS,
    addresses,
    can_land,
    fill_vectors,
    landings,
    lane_kinds,
    matches_any,
    sometimes,
    unallocated_forms,
)
from instructions.arm.sequences import sequences
from instructions.arm.space import A64, explore
from instructions.forms import MEMORY, Encoding, Form

MENDS = {
    "a64-tagged-pointers": ("aarch64", "ldr x, [[]x]|br x"),
    "a64-ordered-alignment": ("aarch64", "ldar x, [[]x]|stlrh w, [[]x]"),
    "a64-signed-atomics": ("aarch64", "ldsmax w, w, [[]x]|ldsminb w, w, [[]x]"),
    "a64-authentication": ("aarch64", "pacia x, x|retaa"),
    "a64-unallocated": ("aarch64", "unallocated 7e"),
    "a64-half-to-fixed": ("aarch64", "fcvtzs h, h, #"),
    "a64-javascript": ("aarch64-later", "fjcvtzs w, d"),
    "a64-complex-element": ("aarch64-later", "fcmla v.4h, v.4h, v.h*"),
    "arm-misaligned-address": ("aarch64", "ldxr x, [[]x]"),
    "arm-misaligned-pc": ("aarch64", "br x"),
}

#: What Unicorn runs though a Cortex-A76 does not. Their reference is another processor.
_LATER = re.compile(
    r"sha512|eor3|rax1|xar|bcax|sm[34]|fcmla|fcadd|fjcvtzs|frint[36]|fml[as]l|rmif|setf|"
    r"ldapur|stlur"
)
#: What neither has. Few cases are enough for them.
_ABSENT = re.compile(
    r"cpy|set[gpme]|pac|aut|xpac|ldra|b[lr]+a[ab]|e?reta|bf(cvt|dot|m[lm])|us?mmla|smmla|usdot|"
    r"sudot|ldg|stz?2?g|addg|subg|subp|irg|gmi|st64|ld64|bc\.|brk|hlt|hvc|smc|dcps|eret|drps|tc"
)
_NOT_PLAIN = re.compile(r"ld|st|cas|swp|svc|b\.|(bl?r?|[ct]bn?z|ret|prfu?m)\b")
_VECTOR = re.compile(r"[ {][vbhsdq]\b")
_ADDRESS = re.compile(r"\[(x\d+|sp)(?:, #([-\w]+)|, ([xw])(\w+)(?:, (\w+)(?: #(\d))?)?)?\]")
#: The decoder rejects these only where they are unpredictable: ldar and stlr; loads of pairs.
_UNPREDICTABLE = [(0x3FA00000, 0x08800000), (0x3A400000, 0x28400000)]
_PATTERN = 0xA5A5A5A5A5A5A5A5


def _number(register):
    return 31 if register in ("sp", "zr") else int(register.lstrip("x"))


def _aim(text, cases, draw):
    """Give the base, whatever is added to it, a value that makes a good address."""
    base, offset, width, index, extension, shift = _ADDRESS.search(text).groups()
    registers, count = cases["x"], len(cases)
    # Later processors let ordered accesses be misaligned, and qemu-user does not check SP.
    address = addresses(draw, count, 8 if _LATER.match(text) else 1).astype(np.uint64)
    address |= draw.choice(TAGS, count)
    added = np.full(count, int(offset or "0", 0)).astype(np.uint64)
    if index and index == base[1:]:
        address = (address & np.uint64(0xFFFFFFFF)) // np.uint64(1 + (1 << int(shift or 0)))
    elif index and index != "zr":
        added = registers[:, int(index)]
        if width == "w":
            added = added.astype(np.int32 if extension == "sxtw" else np.uint32).astype(np.uint64)
        added = added << np.uint64(shift or 0)
    registers[:, _number(base)] = (address - added) & ~np.uint64(15 if base == "sp" else 0)


def _make_equal(cases, draw):
    """So that a compare-and-swap can succeed."""
    chosen = draw.below(2, len(cases)) == 0
    cases["memory"][chosen] = _PATTERN & 0xFF
    cases["x"][chosen[:, None] & (draw.below(4, cases["x"].shape) > 0)] = _PATTERN


def _land(register, cases, draw):
    count = len(cases)
    target = landings(draw, count, 4) + sometimes(draw.below(4, count), draw, 4)
    cases["x"][:, register] = target.astype(np.uint64) | draw.choice(TAGS, count)


def _point_all(cases, draw):
    cases["x"] = MEMORY + 256


def _is_unpredictable(word, text):
    """A register loaded twice, or stored and changed; and bits that should be ones."""
    first, base, second, status = word & 31, word >> 5 & 31, word >> 10 & 31, word >> 16 & 31
    name = text.partition(" ")[0]
    is_pair = name.endswith(("p", "psw")) and name.startswith(("ld", "st"))
    data = (first, second) if is_pair else (first,)
    if name.startswith("ld") and is_pair and first == second:
        return True
    if name.endswith("mulh") and " x" in text and second != 31:
        return True
    if re.match("stl?x", name):
        return status in data or status == base != 31
    if _LATER.match(text) and base == 31 and word >> 12 & 7:
        # Or misaligned, which those processors allow in part.
        return True
    writes_back = name.startswith(("ld", "st")) and (text.endswith("!") or "], " in text)
    return writes_back and not word >> 26 & 1 and base != 31 and base in data


def _encodings(word, text):
    code = A64.code(word)
    if _ABSENT.match(text):
        yield Encoding(code, _point_all)
    elif re.search(r"\[(x|sp)", text):
        if not _is_unpredictable(word, text):
            yield Encoding(code, partial(_aim, text))
            if re.match("stl?x", text):
                # After its load-exclusive, so that it succeeds. A pair needs two registers.
                pair = word >> 21 & 1 and word >> 10 & 31 != word >> 5 & 31 and word & 0x7C00 ^ 31
                load = word & 0xFFE003E0 | 0x005F001F | (word & 0x7C00 if pair else 0x7C00)
                if not _is_unpredictable(load, A64.decode(load)):
                    yield Encoding(A64.code(load) + code, partial(_aim, text))
    elif found := re.match(r"(?:br|blr|ret)(?: x(\d+))?$", text):
        yield Encoding(code, partial(_land, int(found[1] or 30)))
    elif found := re.match(r"(?:bl?|b\.\w+|[ct]bn?z|ldr|ldrsw) .*#(\w+)$", text):
        if can_land(int(found[1], 0)):
            yield Encoding(code)
    elif not text.startswith("svc") and not _is_unpredictable(word, text):
        yield Encoding(code)


def _setup(name, cases, draw):
    if _VECTOR.search(name):
        fill_vectors(cases["v"], draw, lane_kinds(name, name.startswith("f")))
    if name.startswith("cas"):
        _make_equal(cases, draw)


def _is_plain(space, word, text):
    is_special = _ABSENT.match(text) or _LATER.match(text) or _NOT_PLAIN.match(text)
    return not is_special and not _is_unpredictable(word, text)


def forms(target):
    found, later = explore(A64), target.cpu != "cortex-a76"
    for name, words in found.forms.items():
        if bool(_LATER.match(name)) != later:
            continue
        encodings = [each for word, text in words.items() for each in _encodings(word, text)]
        weight = SIGNAL_WEIGHT if _ABSENT.match(name) else 2 if name.startswith("f") else 1
        if encodings:
            yield Form(name, encodings, partial(_setup, name), weight=weight)
    if not later:
        words = [word for word in found.unallocated if not matches_any(word, _UNPREDICTABLE)]
        yield from unallocated_forms(A64, words, _point_all)
        yield from sequences([A64], _is_plain, lambda name: not _VECTOR.search(name))
