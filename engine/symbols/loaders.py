"""Knows the dynamic loaders of glibc, musl and Android by their files' names."""

import re
from posixpath import basename

_LOADER = re.compile(r"ld(64)?(-[\w.-]+)?\.so(\.\d+)*|linker(64)?")
#: Debian keeps musl's loader as a link to its C library.
_MUSL = re.compile(r"(.*/)?(ld-musl-[\w-]+\.so\.1|[\w-]*musl[\w-]*/(lib/)?libc\.so)")


def is_loader(image: str) -> bool:
    return bool(_LOADER.fullmatch(basename(image))) or is_libc_too(image)


def is_libc_too(image: str) -> bool:
    return bool(_MUSL.fullmatch(image))
