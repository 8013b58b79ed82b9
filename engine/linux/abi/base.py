"""All that differs by ISA between a program and Linux."""

import errno
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import dirname
from typing import ClassVar

from blockwatt.base.isas import ISAS, Isa
from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.linux.abi.layouts import Bits, Record, by_number
from blockwatt.engine.linux.abi.signals import Action, AltStack, Fault, SignalInfo
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.memory.space import Memory
from blockwatt.engine.linux.memory.structs import layout
from blockwatt.engine.options import GuestOptions

SIGINFO_SIZE = 128
SA_RESTORER = 0x04000000
SS_ONSTACK, SS_DISABLE = 1, 2


def old_calls(names: str) -> dict[str, str]:
    return {name: f"old_{name}" for name in names.split()}


def write_registers(machine: Machine, registers: Sequence[int], values: Sequence[int]) -> None:
    for register, value in zip(registers, values, strict=True):
        machine.write_register(register, value)


def feature_bits(features: frozenset[str], bits: Mapping[str, int]) -> int:
    return sum(1 << position for name, position in bits.items() if name in features)


@dataclass(frozen=True)
class Delivery:
    """What goes into a signal frame."""

    info: SignalInfo
    action: Action
    #: The frame goes below this address.
    top: int
    #: The mask that returning restores.
    blocked: int
    #: A `stack_t`.
    alt_stack: bytes


#: What the vDSO answers on every ISA that has one.
CLOCK_CALLS = frozenset({"clock_gettime", "clock_gettime64", "clock_getres", "gettimeofday"})


class Abi(ABC):
    """No field has a default: an ISA that leaves one out is refused."""

    isa: ClassVar[Isa]
    #: As `uname` and AT_PLATFORM give them.
    machine_name: ClassVar[str]
    platform: ClassVar[str]

    #: The number's register, then the arguments'.
    call_registers: ClassVar[tuple[int, ...]]
    result_register: ClassVar[int]
    #: Leads to thread-local storage.
    thread_register: ClassVar[int]
    #: Of the instruction that makes a call.
    call_bytes: ClassVar[int]
    #: The words that `ptrace` gives. None is the number of the call that the thread is in.
    traced_registers: ClassVar[tuple[int | None, ...]]
    #: The number under which it gives x86's `fxsave` image, or None.
    traced_floats: ClassVar[int | None]
    #: Whether a 64-bit argument starts at an even position.
    aligned_pairs: ClassVar[bool]
    #: For a call that differs from those of its name elsewhere: the name of its handler, if any.
    call_variants: ClassVar[Mapping[str, str]]
    #: The calls that Linux's vDSO would answer.
    vdso_calls: ClassVar[frozenset[str]]
    #: Whether `clone` takes the thread pointer before the child's id pointer.
    clone_tls_first: ClassVar[bool]

    stack_top: ClassVar[int]
    pie_base: ClassVar[int]
    #: The page of code that the kernel gives each process, and its contents by offset.
    helper_address: ClassVar[int]
    helper_code: ClassVar[Mapping[int, bytes]]
    #: The place of each bit, by its name without MAP_.
    map_flags: ClassVar[Mapping[str, int]]
    #: MAP_32BIT, or 0.
    map_low: ClassVar[int]
    limits: ClassVar[Sequence[str]]
    #: RLIM_INFINITY, as `getrlimit` gives it.
    word_infinity: ClassVar[int]

    signals: ClassVar[Mapping[str, int]]
    sigset_size: ClassVar[int]
    #: The value of SIG_BLOCK, which SIG_UNBLOCK and SIG_SETMASK follow.
    sig_block: ClassVar[int]
    #: The number and the code, in the start of a `siginfo_t`.
    siginfo_head: ClassVar[str]
    si_timer: ClassVar[int]
    sa_siginfo: ClassVar[int]
    sa_nocldwait: ClassVar[int]
    #: Bytes below the stack pointer that a signal must leave alone.
    red_zone: ClassVar[int]

    stat: ClassVar[Record]
    stat64: ClassVar[Record]
    statfs: ClassVar[Record]
    statfs64: ClassVar[Record]
    open_flags: ClassVar[Bits]
    fcntl_commands: ClassVar[Mapping[int, str]]
    #: Type, whence, start, length and PID.
    flock: ClassVar[str]
    flock64: ClassVar[str]
    epoll_event: ClassVar[str]
    #: POLLWRNORM. On MIPS it is POLLOUT itself, but not in epoll.
    poll_write_normal: ClassVar[int]
    ioctls: ClassVar[Mapping[int, str]]
    #: For each of the guest's control characters, its index in asm-generic's `c_cc`.
    terminal_keys: ClassVar[Sequence[int]]
    #: Bits of `c_lflag` that differ, as (guest, asm-generic).
    terminal_flags: ClassVar[Sequence[tuple[int, int]]]
    socket_level: ClassVar[int]
    socket_options: ClassVar[Mapping[int, str]]
    socket_types: ClassVar[Mapping[int, str]]
    #: What follows the `ipc64_perm`: the times of the last operation and change, and the size.
    semaphores_status: ClassVar[str]
    #: Likewise: the size, three times, two PIDs and the number of attachments.
    segment_status: ClassVar[str]

    def __init__(self) -> None:
        if missing := [name for name in Abi.__annotations__ if not hasattr(self, name)]:
            raise TypeError(f"the ABI {type(self).__name__} lacks {', '.join(missing)}")
        self.word_size = ISAS[self.isa].word_size
        self._signal_names = {number: name for name, number in self.signals.items()}

    @cached_property
    def call_names(self) -> dict[int, str]:
        with open(f"{dirname(__file__)}/numbers/{self.isa}.txt") as table:
            return by_number(table.read().partition("\n")[2])

    def signal_name(self, number: int) -> str:
        return self._signal_names.get(number) or f"SIG{number}"

    def pack(self, pattern: str, *values: int | bytes) -> bytes:
        return layout(pattern, self.word_size).pack(values)

    def narrow_machine_name(self) -> str:
        """What `uname` gives to the personality PER_LINUX32."""
        return self.machine_name

    def guest_errno(self, code: int) -> int:
        return code

    def stack_arguments(self, machine: Machine, memory: Memory, count: int) -> tuple[int, ...]:
        """The arguments that did not fit in registers."""
        return (0,) * count

    def set_result(self, machine: Machine, result: int) -> None:
        """A failure is the negative of the host's errno."""
        machine.write_register(self.result_register, result)

    def set_second_result(self, machine: Machine, value: int) -> None:
        """For the variant `pipe_in_registers`."""
        raise NotImplementedError

    def foreign_call(self, machine: Machine) -> tuple[int, ...]:
        """For `Trap.FOREIGN_SYSCALL`: what `call_registers` would hold for the same call."""
        raise NotImplementedError

    def calling_pc(self, machine: Machine, memory: Memory) -> int:
        """In the code that asked for the current system call."""
        return machine.pc

    def arch_prctl(self, machine: Machine, memory: Memory, code: int, address: int) -> None:
        raise error(errno.EINVAL)

    def signal_stack_bytes(self) -> int:
        """AT_MINSIGSTKSZ: the most that a signal's frame takes. 0 where Linux does not say."""
        return 0

    def answers_getregs(self) -> bool:
        """Whether the older request PTRACE_GETREGS gives `traced_registers` too."""
        return True

    def jump(self, machine: Machine, address: int) -> None:
        """Go on elsewhere, in the same mode."""
        machine.write_register(machine.pc_register, address)

    def repeat_call(self, machine: Machine) -> None:
        """Set the thread up to make the call again. No result has been written."""
        machine.write_register(machine.pc_register, machine.pc - self.call_bytes)

    def start(self, machine: Machine, entry: int, stack: int, elf_flags: int) -> None:
        machine.reset()
        machine.write_register(machine.sp_register, stack)
        machine.write_register(machine.pc_register, entry)

    @abstractmethod
    def hardware_capabilities(self, features: frozenset[str]) -> tuple[int, int]:
        """AT_HWCAP and AT_HWCAP2."""

    @abstractmethod
    def describe_core(self, options: GuestOptions, number: int) -> dict[str, object]:
        """Its lines in /proc/cpuinfo, with the features that HWCAP and CPUID give."""

    def core_registers(self, options: GuestOptions, number: int) -> dict[str, int]:
        """Those that Linux shows of it in /sys."""
        return {}

    def set_thread_pointer(
        self, machine: Machine, memory: Memory, segments: dict[int, bytes], value: int
    ) -> None:
        machine.write_register(self.thread_register, value)

    def thread_pointer(self, machine: Machine, segments: dict[int, bytes]) -> int:
        return machine.read_register(self.thread_register)

    def install_segments(self, memory: Memory, segments: dict[int, bytes]) -> None:  # noqa: B027
        """Called when a thread that has segments gets the processor."""

    def untagged(self, address: int) -> int:
        """Without the bits that the processor ignores."""
        return address

    def refused_mode(self, machine: Machine) -> str | None:
        """The name of the processor's mode, if no code of it can run."""
        return None

    def refine_fault(self, machine: Machine, memory: Memory, fault: Fault) -> Fault | None:
        """Gives what Linux makes of it on this ISA: None if the thread just goes on."""
        return fault

    @abstractmethod
    def enter_handler(self, machine: Machine, memory: Memory, delivery: Delivery) -> None:
        """Save the registers in a frame on the guest's stack, and point PC at the handler."""

    @abstractmethod
    def leave_handler(self, machine: Machine, memory: Memory, realtime: bool) -> tuple[int, int]:
        """Restore the registers. Gives the mask, and the address of the `stack_t` or 0."""

    def wants_info(self, action: Action) -> bool:
        return bool(action.flags & self.sa_siginfo)

    def return_address(self, action: Action, trampoline: int) -> int:
        return action.restorer if action.flags & SA_RESTORER else self.helper_address + trampoline

    def pack_info(self, info: SignalInfo) -> bytes:
        head = self.pack(self.siginfo_head, info.number, info.code).ljust(8 + self.word_size, b"\0")
        return (head + info.details).ljust(SIGINFO_SIZE, b"\0")

    def read_info(self, memory: Memory, address: int, number: int) -> SignalInfo:
        head = 8 + self.word_size
        _, code = memory.unpack(self.siginfo_head, address)
        return SignalInfo(number, code, memory.read(address + head, SIGINFO_SIZE - head))

    def read_action(self, memory: Memory, address: int) -> Action:
        return Action(*memory.unpack("LLLQ", address))

    def write_action(self, memory: Memory, address: int, action: Action) -> None:
        memory.pack("LLLQ", address, action.handler, action.flags, action.restorer, action.mask)

    def read_stack(self, memory: Memory, address: int) -> tuple[AltStack, int]:
        base, flags, size = memory.unpack("LLL", address)
        return AltStack(base, size), flags & 0xFFFFFFFF

    def pack_stack(self, stack: AltStack, flags: int) -> bytes:
        return self.pack("LLL", stack.base, flags, stack.size)
