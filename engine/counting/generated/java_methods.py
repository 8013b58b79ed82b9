"""The name, file and line of one of HotSpot's methods."""

import re
from collections.abc import Iterator
from itertools import count

from blockwatt.engine.counting.generated.vm_structs import VmStructs

_PRIMITIVES = {
    **{"B": "byte", "C": "char", "D": "double", "F": "float", "I": "int"},
    **{"J": "long", "S": "short", "Z": "boolean", "V": "void"},
}
_TYPE = re.compile(r"(\[*)(?:L([^;]*);|([BCDFIJSZV]))")
_HAS_LINES = 1
_MAX_NAME_CHARACTERS = 4096


class JavaMethod:
    def __init__(self, vm: VmStructs, address: int) -> None:
        self._vm = vm
        self._constant = vm.get(address, "Method::_constMethod")
        self._pool = vm.get(self._constant, "ConstMethod::_constants")
        self._holder = vm.get(self._pool, "ConstantPool::_pool_holder")
        self._class_name = self._symbol(vm.get(self._holder, "Klass::_name"))

    @property
    def name(self) -> str:
        """As HotSpot gives it: `int Shapes.area(java.lang.String, int[])`."""
        name = self._pooled(self._constant, "ConstMethod::_name_index")
        *parameters, result = (
            (_PRIMITIVES[primitive] if primitive else owner.replace("/", ".")) + "[]" * len(arrays)
            for arrays, owner, primitive in _TYPE.findall(
                self._pooled(self._constant, "ConstMethod::_signature_index")
            )
        )
        # A hidden class, such as a lambda's, has its address after its name.
        owner = self._class_name.replace("/", ".").replace("+0x", "/0x")
        return f"{result} {owner}.{name}({', '.join(parameters)})"[:_MAX_NAME_CHARACTERS]

    @property
    def file(self) -> str:
        """In its package's folder. Empty if its class does not say."""
        field = "ConstantPool::_source_file_name_index"
        if field in self._vm.fields:
            name = self._pooled(self._pool, field)
        else:
            name = self._pooled(self._holder, "InstanceKlass::_source_file_name_index")
        return name and self._class_name[: self._class_name.rfind("/") + 1] + name

    @property
    def line(self) -> int:
        """That of its first bytecode, or 0."""
        vm, constant = self._vm, self._constant
        flags = vm.offset("ConstMethod::_flags", "ConstMethod::_flags._flags")
        if not vm.number(constant + flags, 1) & _HAS_LINES:
            return 0
        table = constant + vm.sizes["ConstMethod"] + vm.get(constant, "ConstMethod::_code_size", 2)
        stream = (vm.number(address, 1) for address in count(table))
        # One byte has small steps of bytecode and line; or else two signed numbers follow.
        if (steps := next(stream)) != 0xFF:
            return steps & 7
        lowest = int(vm.get(0, "Abstract_VM_Version::_vm_major_version", 4) >= 20)
        _unsigned(stream, lowest)
        return _unsigned(stream, lowest) >> 1 & 0xFFFF

    def _pooled(self, base: int, index_field: str) -> str:
        vm = self._vm
        index = vm.get(base, index_field, 2)
        entry = self._pool + vm.sizes["ConstantPool"] + index * vm.word_size
        return self._symbol(vm.word(entry)) if index else ""

    def _symbol(self, address: int) -> str:
        vm = self._vm
        data = vm.read(address + vm.fields["Symbol::_body"], vm.get(address, "Symbol::_length", 2))
        try:
            # Java's UTF-8 has two surrogates for a character beyond the first plane.
            halves = data.decode(errors="surrogatepass").encode("utf-16", "surrogatepass")
            return halves.decode("utf-16")
        except UnicodeError:
            return data.decode(errors="backslashreplace")


def _unsigned(stream: Iterator[int], lowest: int) -> int:
    """In HotSpot's UNSIGNED5, whose bytes are never below `lowest`."""
    value = 0
    for shift in range(0, 30, 6):
        byte = next(stream)
        value += (byte - lowest) << shift
        if byte < 192:
            break
    return value
