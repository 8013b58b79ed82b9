"""C++ and Rust names as their authors wrote them."""

import re

_LONGEST = 4096
#: A name may refer back to its own parts, each time tripling its length for three references.
_MOST_REFERENCES = 42
_REFERENCE = {"_Z": re.compile(r"[ST][0-9A-Z]{0,2}_"), "_R": re.compile(r"B[0-9a-zA-Z]{0,3}_")}
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}( \(\..*\))?$")
_RUST_ESCAPE = re.compile(r"\$(SP|BP|RF|LT|GT|LP|RP|C|u[2-7][0-9a-f])\$|\.\.|(?:^|(?<=::))_(?=\$)")
_RUST_MEANING = {
    "SP": "@",
    "BP": "*",
    "RF": "&",
    "LT": "<",
    "GT": ">",
    "LP": "(",
    "RP": ")",
    "C": ",",
}


def demangle(name: str) -> str:
    """Any other name comes back as it is."""
    reference = _REFERENCE.get(name[:2])
    if reference is None or len(reference.findall(name)) > _MOST_REFERENCES:
        return name
    # Not at the top: most guests are C.
    import pycxxfilt

    try:
        plain = pycxxfilt.demangle(name) or name
    except ValueError:
        return name
    # Rust's older scheme borrows that of C++, with escapes and a hash of its own.
    if name.startswith("_ZN") and (found := _RUST_HASH.search(plain)):
        plain = _RUST_ESCAPE.sub(_unescape, plain[: found.start()])
    return plain[:_LONGEST]


def without_parameters(name: str) -> str:
    """`a::f` of `a::f(void (*)(int)) const`."""
    depth = 0
    for index in range(name.rfind(")"), 0, -1):
        depth += (name[index] == ")") - (name[index] == "(")
        if depth == 0:
            return name[:index]
    return name


def _unescape(match: re.Match[str]) -> str:
    if match[1] is None:
        return "::" if match[0] == ".." else ""
    return _RUST_MEANING.get(match[1]) or chr(int(match[1][1:], 16))
