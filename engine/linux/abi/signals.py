"""What a process and a thread remember about signals."""

from dataclasses import dataclass, field

from blockwatt.engine.cpu.stops import Trap

SIG_DFL, SIG_IGN = 0, 1
FIRST_REALTIME = 32
SI_USER, SI_KERNEL, SI_TKILL = 0, 0x80, -6


def bit(number: int) -> int:
    return 1 << (number - 1)


@dataclass(frozen=True)
class Fault:
    """A trap of the processor, and the signal that Linux makes of it."""

    trap: Trap
    #: The number and the address that came with the stop; see `Reason`.
    number: int
    detail: int
    #: The signal's name, `si_code` and `si_addr`.
    signal: str
    code: int
    address: int


@dataclass(frozen=True)
class SignalInfo:
    number: int
    code: int = SI_KERNEL
    #: The union of `siginfo_t`, as the guest reads it.
    details: bytes = b""
    #: What raised it, of which a frame records more than the `siginfo_t` does.
    fault: Fault | None = None


@dataclass(frozen=True)
class Action:
    handler: int = SIG_DFL
    flags: int = 0
    restorer: int = 0
    mask: int = 0


@dataclass(frozen=True)
class AltStack:
    base: int = 0
    size: int = 0
    #: SS_AUTODISARM: a handler has none until it returns, and so may switch away from it.
    disarms: bool = False

    def holds(self, stack_pointer: int) -> bool:
        return self.base < stack_pointer <= self.base + self.size


@dataclass
class Pending:
    queue: list[SignalInfo] = field(default_factory=list)
    #: The set of the numbers in `queue`.
    bits: int = 0

    def add(self, info: SignalInfo) -> None:
        if info.number >= FIRST_REALTIME or not self.bits & bit(info.number):
            self.queue.append(info)
            self.bits |= bit(info.number)

    def take(self, wanted: int) -> SignalInfo | None:
        """Remove the oldest signal with the lowest number in the set `wanted`."""
        ready = self.bits & wanted
        if not ready:
            return None
        number = (ready & -ready).bit_length()
        same = [index for index, info in enumerate(self.queue) if info.number == number]
        if len(same) == 1:
            self.bits &= ~bit(number)
        return self.queue.pop(same[0])

    def discard(self, unwanted: int) -> None:
        if self.bits & unwanted:
            self.queue = [info for info in self.queue if not bit(info.number) & unwanted]
            self.bits &= ~unwanted
