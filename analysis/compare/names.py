"""What stays of a name from one build or ISA to the next."""

import re

from blockwatt.engine.symbols.demangle import without_parameters

_CLONE = re.compile(
    r"(?:\.(?:isra|constprop|part|lto_priv|llvm|__uniq|specialized|cold)\.\d+|\.cold|\.localalias"
    r"| \[clone [^\]]*\]| \(\.[\w.]+\)|::h[0-9a-f]{16})+$"
)
_SYMBOL_VERSION = re.compile(r"@@?[A-Z][\w.]*$")
_QUALIFIERS = re.compile(r"(?: const| volatile| &&?)+$")
_ALIAS_PREFIX = re.compile(r"^(?:_*GI_)?_*(?:libc_)?")
#: The C library picks one version of these for the CPU, as in __memcpy_avx_unaligned.
_TUNED = re.compile(r"((?:raw|w)?mem[a-z]+|str[a-z]+|stpn?cpy|wcs[a-z]+)_\w+")

_LOADER = re.compile(r"ld(?:-linux|-musl|-\d|64|\.so)[\w.-]*|linker(?:64)?")
_LIBRARY = re.compile(r"(.+?)(?:-[\d.]+|\.cpython-[\w-]+|\.abi3)?\.so(?:\.\d+)*")


def without_clone(function: str) -> str:
    """The function that a compiler made this one from: f.isra.0 and f.cold are f."""
    return _CLONE.sub("", _SYMBOL_VERSION.sub("", function)) or function


def without_signature(function: str) -> str:
    """size_t alone gives a C++ function another signature on another ISA."""
    function = _QUALIFIERS.sub("", function)
    return without_parameters(function) if function.endswith(")") else function


def without_alias(function: str) -> str:
    """The name that programs call a function of the C library by."""
    bare = _ALIAS_PREFIX.sub("", function)
    tuned = _TUNED.fullmatch(bare) if bare != function else None
    return tuned[1] if tuned else bare or function


def without_folder(image: str) -> str:
    return image.rpartition("/")[2] if image.startswith("/") else image


def without_version(image: str) -> str:
    """A library's name without its version or ISA. All dynamic loaders are one."""
    image = without_folder(image)
    if _LOADER.fullmatch(image):
        return "ld.so"
    library = _LIBRARY.fullmatch(image)
    return f"{library[1]}.so" if library else image
