"""Finds functions by name in a symbol table, and demangles only those that could be meant."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from blockwatt.engine.symbols.demangle import demangle
from blockwatt.engine.symbols.elf import name_at

_PLAIN = re.compile(r"(?!std::|.*operator)\w+((::|\.)[A-Za-z_]\w*)*", re.ASCII)
_WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)
#: Scopes that a mangled name may abbreviate: C++'s, and Rust's own types.
_UNSPELT = re.compile(
    r"std|allocator|(basic_)?(string|i?o?stream)|[iuf](\d+|size)|bool|char|str|fn|_|"
    r"dyn|mut|const|unsafe|extern"
)
_CODES = (
    "new nw new[] na delete dl delete[] da () cl [] ix -> pt = aS == eq != ne < lt > gt <= le "
    ">= ge <=> ss << ls >> rs += pL -= mI *= mL /= dV ++ pp -- mm / dv % rm | or ^ eo ! nt"
)
#: As the Itanium ABI mangles them.
_OPERATORS = dict(re.findall(r"(\S+) (\S+)", _CODES))


def lookup(
    strings: bytes, names: Iterable[int], wanted: Iterable[str]
) -> dict[int, list[tuple[str, str, bool]]]:
    """Of `names`, places in `strings`: the wanted names that each fits, as what, and if fully."""
    candidates = [(text, places) for text in wanted if (places := _spelling(strings, text))]
    if not candidates:
        return {}
    # Not at the top: most images have nothing like the names that every run looks for.
    from blockwatt.engine.symbols.wanted.naming import Fit, fit

    found, known = defaultdict(list), set(names)
    for text, places in candidates:
        for place in known & places if isinstance(places, set) else known:
            raw = name_at(strings, place)
            shown = demangle(raw)
            if how := Fit.FULL if text == raw else fit(text, shown):
                found[place].append((text, shown, how is Fit.FULL))
    return found


def _words(text: str) -> tuple[list[bytes], bytes]:
    """Those that any symbol for this name spells out, and the code of its operator."""
    if _PLAIN.fullmatch(text):
        return re.split(rb"::|\.", text.encode()), b""
    from blockwatt.engine.symbols.wanted.naming import parse

    words, code = [], ""
    for word, _, _ in parse(text).parts:
        if re.match(r"operator\b", word):
            code = _OPERATORS.get(word.removeprefix("operator").strip(), "")
        # Closures and their like are named by the demangler.
        elif word.isascii() and not set(word) & set("{'<["):
            words += [one for one in _WORD.findall(word) if not _UNSPELT.fullmatch(one)]
    return [word.encode() for word in words], code.encode()


def _spelling(strings: bytes, text: str) -> Collection[int]:
    """Where a symbol for this name may begin. One name can be the end of another."""
    words, code = _words(text)
    if not all(word in strings for word in words):
        return ()
    if words:
        pattern = rb"%s(?:(?<![A-Za-z]%s)|(?=[\0.@]))" % (words[-1], words[-1])
    elif code:
        pattern = code
    else:
        return range(len(strings))
    places: set[int] = set()
    for hit in re.finditer(pattern, strings):
        start = strings.rfind(b"\0", 0, hit.start()) + 1
        name = strings[start : strings.find(b"\0", hit.end())]
        if code in name and all(word in name for word in words):
            places.update(range(start, hit.start() + 1))
    return places
