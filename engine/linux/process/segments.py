"""How System V shared memory is in use."""

import os

from blockwatt.engine.linux.process.ipc_objects import IpcTable, Segment
from blockwatt.engine.linux.process.tasks import Kernel

#: In a segment's mode.
SHM_DEST, SHM_LOCKED = 0o1000, 0o2000


def attachments(kernel: Kernel, segment: Segment) -> int:
    if segment.file is None:
        return 0
    memories = {process.memory for process in kernel.processes.values() if not process.ended}
    return sum(region.file == segment.file for memory in memories for region in memory.regions)


def resident_bytes(segment: Segment) -> int:
    return 512 * os.fstat(segment.file.host.fd).st_blocks if segment.file else 0


def living_segments(kernel: Kernel) -> IpcTable[Segment]:
    """A removed segment lasts until nobody has it attached."""
    table = kernel.ipc.segments
    for segment in [each for each in table.by_index.values() if each.mode & SHM_DEST]:
        if not attachments(kernel, segment):
            table.remove(segment)
            if segment.file:
                kernel.physical.release(segment.file.host)
    return table
