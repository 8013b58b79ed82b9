"""Tells who asked for a system call, past the C library that made it."""

import re

from blockwatt.analysis.calls.frames import Caller
from blockwatt.analysis.calls.graph import Graph
from blockwatt.engine.symbols.demangle import without_parameters

#: The C library's ways in, and steps between, for a program that has it linked in.
_IO = re.compile(
    r"(p?(read|write)v?2?|recv(from|m?msg)?|send(to|m?msg|file)?|f(data)?sync|f?open(at)?|creat"
    r"|connect|accept4?|socket(pair)?|pipe2?|dup[23]?|mkstemp|tmpfile|(open|read)dir|getdents"
    r"|unlink(at)?|remove|rename(at)?|mkdir|rmdir|f?truncate|fcntl|syscall|exit"
    r"|f?(put|get)(s|c|char)|f(read|write|flush|close|seek)|v?[fd]?(print|scan)f|get(line|delim)"
    r"|new_do_write|buffered_vfprintf|outstring_func|save_for_backup)(64)?(_unlocked)?"
    r"|(syscall|os|internal/poll|runtime/internal/syscall|bufio|fmt)\..*"
)
_SYNCHRONIZING = re.compile(
    r"_*(pthread|lll|futex|sem|mtx|cnd|thrd|gomp|kmp)_.*|futex|syscall|call_once|do_futex_wait"
    r"|runtime\.(futex|note|lock|sema|stopm|mPark).*|sync\..*|parking_lot.*",
    re.IGNORECASE,
)
#: What C libraries add to a name: for a standard's rules, for checks, for one kind of processor.
_VARIANT = re.compile(
    r"^_+(isoc\d\d_|IO_|libc_|new_|GI_+)?|@.*|_(chk|finite|generic|a?simd|advsimd|mte|neon|vfp|arm"
    r"|s?sse\d*|avx\d*|evex\d*|erms|fma\d?|ia32|sve|a64fx|falkor|thunderx\d?|kunpeng|emag)(_\w+)?$"
)


def library_name(name: str) -> str:
    """As a program calls it: `sscanf` of `__isoc99_sscanf`, and `strlen` of `__strlen_asimd`."""
    return _VARIANT.sub("", without_parameters(name))


def asker(graph: Graph, node: int, block: int) -> Caller:
    """Of a system call that `block` made in `node`."""
    return _past(_IO, graph, node, block)


def waiter(graph: Graph, node: int, block: int) -> Caller:
    """As `asker`, of a wait on a futex."""
    return _past(_SYNCHRONIZING, graph, node, block)


def _past(names: re.Pattern[str], graph: Graph, node: int, block: int) -> Caller:
    frames = graph.frames

    def is_library(function: int) -> bool:
        return frames.is_system(function) or bool(names.fullmatch(graph.names[function]))

    if is_library(frames.function[node]):
        return frames.caller(node, is_library)
    return Caller(frames.function[node], block, node)
