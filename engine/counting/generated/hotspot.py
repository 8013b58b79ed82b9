"""Names the code that HotSpot generates, and marks the blocks at which Java's frames change."""

from blockwatt.engine.counting.generated.code_cache import CodeCache, Compiled
from blockwatt.engine.counting.generated.java_methods import JavaMethod
from blockwatt.engine.counting.generated.memory import GuestMemory
from blockwatt.engine.counting.generated.vm_structs import VmStructs
from blockwatt.engine.counting.images import Origin
from blockwatt.engine.counting.interpreted import Interpreted
from blockwatt.engine.counting.journal import Journal, readable
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.cpu.stops import Role
from blockwatt.engine.protocol import NO_ID
from blockwatt.engine.symbols.elf import DAMAGE
from blockwatt.engine.symbols.table import JitTable, Symbol

_INTERPRETER = "Interpreter"
#: A call whose target has just changed goes by way of this blob, until the next safepoint.
_DETOURS = "InlineCacheBuffer"
#: Descriptions of the interpreter's codelets: where a method begins, and where one goes on.
_METHOD_ENTRY = "method entry point"
_RESUMING = ("return entry points", "deoptimization entry points", "exception handling")
#: In the order of `JavaLayout` in probe/count/jvm.h.
_PROBED_FIELDS = (
    "Method::_constMethod",
    "ConstMethod::_constants",
    "ConstMethod::_name_index",
    "ConstantPool::_pool_holder",
    "Klass::_name",
)


def attach(
    memory: GuestMemory,
    library: Origin,
    machine: Machine,
    journal: Journal,
    interpreted: Interpreted | None,
) -> "HotSpot | None":
    try:
        vm = VmStructs(memory, library)
        return HotSpot(vm, machine, journal, interpreted)
    except (OSError, StopIteration, *DAMAGE):
        text = f"Java methods are not named, since {readable(library.name)} cannot be read"
        journal.note("java", f"{text} as HotSpot 11 or later")
        return None


class HotSpot:
    """Of one address space."""

    def __init__(
        self, vm: VmStructs, machine: Machine, journal: Journal, interpreted: Interpreted | None
    ) -> None:
        self._vm, self._cache, self._journal = vm, CodeCache(vm), journal
        self._registers = machine.hotspot_registers
        self._interpreted = interpreted if self._registers else None
        self._image_id = NO_ID
        self._interpreter = Symbol(_INTERPRETER, 0, 0)
        self._codelets = JitTable()
        #: By codelet. One is entered at its start, so that is the first of it to run.
        self._method_entries: dict[Symbol, int] = {}
        #: By the address and the number of their compilation.
        self._compiled: dict[tuple[int, int], tuple[Symbol, Compiled]] = {}

    def find(self, image_id: int, pc: int, size: int) -> tuple[Symbol, Role] | None:
        """For a block that is about to run."""
        try:
            symbol, role = self._find(image_id, pc, size)
        except KeyError as field:
            text = f"some Java code is not named, since this HotSpot does not describe {field}"
            self._journal.note("java", text)
            return None
        except ValueError:
            return None
        return symbol and (symbol, role if self._interpreted else Role.NONE)

    def _find(self, image_id: int, pc: int, size: int) -> tuple[Symbol | None, Role]:
        if codelet := self._codelets.find(pc):
            return self._interpreter, self._role_in_codelet(codelet, pc)
        blob = self._cache.blob_at(pc)
        if blob is None:
            return None, Role.NONE
        if blob.is_method:
            key = blob.address, self._vm.get(blob.address, "nmethod::_compile_id", 4)
            if key not in self._compiled:
                compiled = self._cache.compiled(blob)
                name = JavaMethod(self._vm, compiled.method).name
                self._compiled[key] = blob.symbol._replace(name=name), compiled
            symbol, compiled = self._compiled[key]
            return symbol, _role_in_method(symbol, compiled, pc, size)
        if blob.symbol.name == _INTERPRETER and not self._interpreter.size:
            self._meet_interpreter(image_id, blob.symbol)
            return self._find(image_id, pc, size)
        role = Role.STUB if blob.symbol.name == _DETOURS else Role.NONE
        return self._cache.stub_at(pc) or blob.symbol, role

    def _meet_interpreter(self, image_id: int, symbol: Symbol) -> None:
        vm, start, end = self._vm, symbol.offset, symbol.offset + symbol.size
        self._image_id, self._interpreter = image_id, symbol
        if self._interpreted:
            offsets = *(vm.fields[name] for name in _PROBED_FIELDS), vm.sizes["ConstantPool"]
            self._interpreted.interpreter(image_id, start, end)
            _probe.follow_hotspot((start, end), self._registers, offsets, self._function)
        self._codelets = self._cache.codelets()

    def _role_in_codelet(self, codelet: Symbol, pc: int) -> Role:
        if _METHOD_ENTRY in codelet.name:
            is_entry = self._method_entries.setdefault(codelet, pc) == pc
            return Role.JAVA_INTERPRETED if is_entry else Role.NONE
        return Role.JAVA_RESUMED if codelet.name.endswith(_RESUMING) else Role.NONE

    def _function(self, method: int, pc: int) -> tuple[int, int]:
        """For the probes: the block and `Watch` of a method, or for 0 of that compiled at `pc`."""
        assert self._interpreted
        try:
            if not method and (blob := self._cache.blob_at(pc)):
                method = self._cache.compiled(blob).method
            found = JavaMethod(self._vm, method)
            name, file, line = found.name, found.file, found.line
        except (KeyError, ValueError):
            name, file, line = _INTERPRETER, "", 0
        return self._interpreted.function(self._image_id, name, file, line)


def _role_in_method(symbol: Symbol, compiled: Compiled, pc: int, size: int) -> Role:
    if pc <= compiled.verified_entry < pc + size:
        return Role.JAVA_COMPILED
    if pc == compiled.exception_handler:
        return Role.JAVA_HANDLER
    if compiled.entry <= pc < compiled.verified_entry:
        return Role.STUB
    if pc >= compiled.stubs and compiled.stubs > symbol.offset:
        return Role.STUB if pc < compiled.exception_handler else Role.NONE
    # What follows a call is first reached from other code.
    latest = _probe.latest_block()
    is_within = latest and 0 <= latest[1] - symbol.offset < symbol.size
    return Role.NONE if is_within else Role.JAVA_RETURNED
