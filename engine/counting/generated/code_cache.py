"""Finds what lies at an address of HotSpot's code cache, as its serviceability agent does."""

from typing import NamedTuple

from blockwatt.engine.counting.generated.vm_structs import STUB_LIST, VmStructs
from blockwatt.engine.symbols.table import JitTable, Symbol

_FREE_SEGMENT = 0xFF
_METHOD_BLOBS = ("nmethod", "native nmethod")
_NO_BYTECODE = 2**32 - 1
#: Far more than any version has, of heaps and of stubs or codelets.
_MOST_HEAPS, _MOST_STUBS = 16, 10_000


class Blob(NamedTuple):
    address: int
    symbol: Symbol

    @property
    def is_method(self) -> bool:
        return self.symbol.name in _METHOD_BLOBS


class Compiled(NamedTuple):
    """One compilation of a method. All are addresses."""

    method: int
    #: The one that checks the receiver's class, and the one that it goes on to. They are 0 in
    #: code that takes over a loop from the interpreter.
    entry: int
    verified_entry: int
    #: Of the jumps that lead its calls to the interpreter, or far away. Its handlers follow them.
    stubs: int
    exception_handler: int


class CodeCache:
    def __init__(self, vm: VmStructs) -> None:
        self._vm = vm
        self._heap_count = vm.offset("GrowableArrayBase::_len", "GenericGrowableArray::_len")
        self._method = vm.offset("nmethod::_method", "CompiledMethod::_method")
        self._stubs = JitTable()
        self._newest_stub = 0

    def blob_at(self, pc: int) -> Blob | None:
        vm = self._vm
        heaps = vm.get(0, "CodeCache::_heaps")
        for index in range(min(vm.number(heaps + self._heap_count, 4), _MOST_HEAPS)):
            heap = vm.word(vm.get(heaps, "GrowableArray<int>::_data") + index * vm.word_size)
            space = heap + vm.fields["CodeHeap::_memory"]
            low = vm.get(space, "VirtualSpace::_low")
            if low <= pc < vm.get(space, "VirtualSpace::_high"):
                return self._blob_in(heap, low, pc)
        return None

    def _blob_in(self, heap: int, low: int, pc: int) -> Blob | None:
        vm = self._vm
        bits = vm.get(heap, "CodeHeap::_log2_segment_size", 1)
        # It has a byte for each segment: how far to step back towards the blob's first.
        steps = vm.get(heap + vm.fields["CodeHeap::_segmap"], "VirtualSpace::_low")
        segment = (pc - low) >> bits
        while step := vm.number(steps + segment, 1):
            if step == _FREE_SEGMENT or step > segment:
                return None
            segment -= step
        blob = low + (segment << bits) + vm.sizes["HeapBlock"]
        if "CodeBlob::_code_begin" in vm.fields:
            start = vm.get(blob, "CodeBlob::_code_begin")
        else:
            start = blob + vm.get(blob, "CodeBlob::_code_offset", 4)
        end = blob + vm.get(blob, "CodeBlob::_size", 4)
        symbol = Symbol(vm.text(vm.get(blob, "CodeBlob::_name")), start, end - start)
        return Blob(blob, symbol) if start <= pc < end else None

    def compiled(self, blob: Blob) -> Compiled:
        vm, at = self._vm, blob.address
        if vm.get(at, "nmethod::_entry_bci", 4) != _NO_BYTECODE:
            entries = [0, 0]
        elif "nmethod::_entry_point" in vm.fields:
            entries = [vm.get(at, f"nmethod::_{one}_point") for one in ("entry", "verified_entry")]
        else:
            offsets = (
                vm.get(at, f"nmethod::_{one}_offset", 2) for one in ("entry", "verified_entry")
            )
            entries = [blob.symbol.offset + offset for offset in offsets]
        stubs = at + vm.get(at, "nmethod::_stub_offset", 4)
        handler = at + vm.get(at, "nmethod::_exception_offset", 4)
        return Compiled(vm.word(at + self._method), entries[0], entries[1], stubs, handler)

    def stub_at(self, pc: int) -> Symbol | None:
        """One of the many that some blobs hold. None if libjvm.so is stripped."""
        vm = self._vm
        if STUB_LIST not in vm.symbols:
            return None
        newest = stub = vm.word(vm.symbols[STUB_LIST])
        known, self._newest_stub = self._newest_stub, newest
        for _ in range(_MOST_STUBS):
            if not stub:
                break
            following, group, name, start, end = (
                vm.word(stub + n * vm.word_size) for n in range(5)
            )
            self._stubs.add(Symbol(f"{vm.text(group)}::{vm.text(name)}", start, end - start))
            # That one is read again, since it may have had no end yet.
            stub = 0 if stub == known else following
        return self._stubs.find(pc)

    def codelets(self) -> JitTable:
        """The parts of the interpreter, by their descriptions."""
        vm, found = self._vm, JitTable()
        queue = vm.get(0, "AbstractInterpreter::_code")
        codelet = vm.get(queue, "StubQueue::_stub_buffer")
        codelet += vm.get(queue, "StubQueue::_queue_begin", 4)
        for _ in range(min(vm.get(queue, "StubQueue::_number_of_stubs", 4), _MOST_STUBS)):
            size = vm.get(codelet, "InterpreterCodelet::_size", 4)
            description = vm.text(vm.get(codelet, "InterpreterCodelet::_description"))
            found.add(Symbol(description, codelet, size))
            codelet += size
        return found
