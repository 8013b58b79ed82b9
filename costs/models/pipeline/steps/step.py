"""What the scheduler knows of an instruction."""

from typing import NamedTuple

Registers = tuple[str, ...]

#: Carry is apart from the other flags, since long additions keep it across a loop's counting.
FLAGS, CARRY = "flags", "carry"
ALL_FLAGS = (FLAGS, CARRY)


class Step(NamedTuple):
    """One operation. An instruction that loads, computes and stores has three."""

    operation: str
    writes: Registers = ()
    reads: Registers = ()
    #: Needed after issue: an accumulator, data to store, or a branch's condition.
    late: Registers = ()
    #: Needed before issue on some cores.
    address: Registers = ()
    shifted: Registers = ()
    #: The data that it moves or works on, in units of 64 bits.
    beats: float = 1
    #: The text of its address, by which a load finds an earlier store.
    place: str = ""
    stores: bool = False
    #: Whether it runs in the floating-point and vector unit.
    vector: bool = False
