"""x86's calls for segment descriptors."""

import errno

from blockwatt.engine.linux.abi import x86_segments as tables
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, syscall

_READ, _WRITE_OLD, _READ_DEFAULT, _WRITE = 0, 1, 2, 0x11
_USER_DESC, _USER_DESC_BYTES = "4I", 16


@syscall("modify_ldt")
def modify_ldt(thread: Thread, function: Int, address: Pointer, size: Size) -> int:
    memory = thread.memory
    if function in (_READ, _READ_DEFAULT):
        table = tables.read_local_table(memory, size, function == _READ_DEFAULT)
        memory.write(address, table)
        return len(table)
    if function not in (_WRITE, _WRITE_OLD):
        raise error(errno.ENOSYS)
    if size != _USER_DESC_BYTES:
        raise error(errno.EINVAL)
    segment = tables.Segment(*memory.unpack(_USER_DESC, address))
    tables.write_local_entry(memory, segment, function == _WRITE_OLD)
    if thread.abi.word_size == 4:
        tables.reload_segments(thread.kernel.machine, memory, segment.entry << 3 | tables.IS_LOCAL)
    return 0


@syscall("get_tls_segment")
def get_thread_area(thread: Thread, address: Pointer) -> None:
    (entry,) = thread.memory.unpack("I", address)
    if entry not in tables.TLS_ENTRIES:
        raise error(errno.EINVAL)
    segment = tables.segment_of(entry, thread.segments.get(entry, bytes(8)))
    thread.memory.pack(_USER_DESC, address, *segment)
