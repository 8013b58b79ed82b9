"""The functions that allocate and free, and how each takes its arguments."""

import re
from collections.abc import Iterator

from blockwatt.engine.cpu.stops import Allocator, Argument
from blockwatt.engine.symbols.entries import Entries

#: What a function does, its arguments as far as they matter, and names.
_Rows = list[tuple[Allocator, str, str]]

_C: _Rows = [
    (Allocator.NEW, "size", "malloc valloc pvalloc"),
    (Allocator.NEW, "count size", "calloc"),
    (Allocator.NEW, "- size", "memalign aligned_alloc"),
    (Allocator.NEW_INTO, "pointer - size", "posix_memalign"),
    (Allocator.RESIZE, "pointer size", "realloc"),
    (Allocator.RESIZE, "pointer count size", "reallocarray"),
    (Allocator.RESIZE_OR_FREE, "pointer size", "reallocf"),
    (Allocator.FREE, "pointer", "free cfree free_sized free_aligned_sized"),
]
_JEMALLOC: _Rows = [
    (Allocator.NEW, "size", "mallocx"),
    (Allocator.RESIZE, "pointer size", "rallocx"),
    (Allocator.STRETCH, "pointer size", "xallocx"),
    (Allocator.FREE, "pointer", "dallocx sdallocx"),
]
#: These have a form for a heap of the caller's choice too. A star stands for the aligned forms.
_MIMALLOC_HEAP: _Rows = [
    (Allocator.NEW, "size", "malloc* zalloc* malloc_small zalloc_small alloc_new"),
    (Allocator.NEW, "count size", "calloc* mallocn alloc_new_n"),
    (Allocator.NEW_STRING, "", "strdup strndup"),
    (Allocator.RESIZE, "pointer size", "realloc* rezalloc*"),
    (Allocator.RESIZE, "pointer count size", "reallocn recalloc*"),
    (Allocator.RESIZE_OR_FREE, "pointer size", "reallocf"),
]
_MIMALLOC: _Rows = [
    (Allocator.NEW, "size", "new new_aligned new_nothrow new_aligned_nothrow"),
    (Allocator.NEW, "count size", "new_n"),
    (Allocator.NEW_STRING, "", "mbsdup"),
    (Allocator.RESIZE, "pointer size", "new_realloc"),
    (Allocator.RESIZE, "pointer count size", "new_reallocn aligned_recalloc"),
    (Allocator.RESIZE, "pointer count size", "aligned_offset_recalloc"),
    (Allocator.EXPAND, "pointer size", "expand _expand"),
    (Allocator.FREE, "pointer", "free_size free_size_aligned free_aligned"),
    (Allocator.FREE_ARENA, "arena", "heap_destroy"),
    (Allocator.MERGE_ARENA, "arena", "heap_delete"),
    (Allocator.CHOOSE_ARENA, "arena", "heap_set_default"),
]
_TC_FORMS = ("", "_nothrow", "_aligned", "_aligned_nothrow", "_sized", "_sized_aligned")
_TCMALLOC: _Rows = [
    (Allocator.NEW, "size", "malloc_skip_new_handler"),
    *((Allocator.NEW, "size", f"new{form} newarray{form}") for form in _TC_FORMS[:4]),
    *((Allocator.FREE, "pointer", f"delete{form} deletearray{form}") for form in _TC_FORMS),
]
_RUST: _Rows = [
    (Allocator.NEW, "size", "alloc alloc_zeroed"),
    (Allocator.RESIZE, "pointer - - size", "realloc"),
    (Allocator.FREE, "pointer", "dealloc"),
]
_CXX_FORMS = ("", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t")
#: As mangled, where `j` and `m` are the two widths of size_t.
_CXX: _Rows = [
    *((Allocator.NEW, "size", f"nw{s}{form} na{s}{form}") for s in "jm" for form in _CXX_FORMS),
    *(
        (Allocator.FREE, "pointer", f"dlPv{s}{form} daPv{s}{form}")
        for s in ("", *"jm")
        for form in _CXX_FORMS
    ),
]


def _family(prefix: str, rows: _Rows, first: str = "") -> Iterator[tuple[str, int]]:
    for action, arguments, names in rows:
        watch: int = action
        for place, argument in enumerate(f"{first} {arguments}".split(), 1):
            watch |= 0 if argument == "-" else place << Argument[argument.upper()]
        for name in names.split():
            forms = ("", "_aligned", "_aligned_at") if name.endswith("*") else ("",)
            yield from ((prefix + name.rstrip("*") + form, watch) for form in forms)


#: What a call of each sets off, as a counter's `watch`.
ALLOCATORS = dict(
    [
        *(one for prefix in ("", "je_", "_rjem_") for one in _family(prefix, _C + _JEMALLOC)),
        *_family("mi_", _C + _MIMALLOC + _MIMALLOC_HEAP),
        *_family("mi_heap_", _MIMALLOC_HEAP, "arena"),
        *_family("tc_", _C + _TCMALLOC),
        *_family("__rust_", _RUST),
        *_family("_Z", _CXX),
    ]
)
#: Anyone may call a function `tc_new` or `mi_free`. An image is the allocator's if it has such too.
_PROOFS = {"mi_": re.compile("alloc"), "tc_": re.compile("malloc")}
#: A newer Rust mangles its names. A compiler's copies of a function keep its arguments in order.
_SYMBOL = re.compile(rb"(?:_RNv\w*7___rustc\d+_)?(\w+)(?:\0|@|\.llvm\.|\.lto_priv\.)")
_BEGINNINGS = {name[:3].encode() for name in ALLOCATORS} | {b"_RN"}


def allocators_in(entries: Entries, frees: bool) -> dict[int, int]:
    """By offset, the `watch` of each of the image's. Without `frees`, of those that allocate."""
    found = {
        name: offset
        for strings, place, offset in entries.beginning_with(_BEGINNINGS)
        if (symbol := _SYMBOL.match(strings, place)) and (name := symbol[1].decode()) in ALLOCATORS
    }
    for prefix, proof in _PROOFS.items():
        if not any(name.startswith(prefix) and proof.search(name) for name in found):
            found = {name: at for name, at in found.items() if not name.startswith(prefix)}
    chooses = ("mi_heap_set_default" in found) << Argument.CHOSEN_ARENA
    # Aliases may disagree on how the arguments come; any one of them is right.
    return {
        offset: ALLOCATORS[name] | chooses
        for name, offset in found.items()
        if frees or ALLOCATORS[name] & Allocator.BITS < Allocator.FREE
    }
