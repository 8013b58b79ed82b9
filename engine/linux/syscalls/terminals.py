"""The ioctls of terminals."""

import errno
import os
import struct
import termios

from blockwatt.engine.linux.abi.base import Abi
from blockwatt.engine.linux.common.errors import Unsupported, error, required
from blockwatt.engine.linux.devfs.ptys import Master, Slave
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.terminal import Settings, Terminal
from blockwatt.engine.linux.process.credentials import Capability
from blockwatt.engine.linux.process.tasks import Process, Thread
from blockwatt.engine.linux.syscalls.common.lookup import install

_HEAD = struct.Struct("<4IB")
_BAUD = 38400
#: The head of the older struct termio, which has only the low half of each set of flags.
_OLD_HEAD = struct.Struct("<4HB")
_JOB_REQUESTS = ("TIOCSCTTY", "TIOCGPGRP", "TIOCGSID", "TIOCSPGRP", "TIOCNOTTY")
_SIGNALS_BY_KEY = ("SIGINT", "SIGQUIT", "SIGTSTP")


def _swapped(flags: int, moves: list[tuple[int, int]]) -> int:
    kept = flags & ~sum(old for old, _ in moves)
    return kept | sum(new for old, new in moves if flags & old)


def _encode(abi: Abi, settings: Settings) -> bytes:
    local = _swapped(settings.local, [(ours, guest) for guest, ours in abi.terminal_flags])
    keys = bytes(settings.keys[index] for index in abi.terminal_keys)
    return _HEAD.pack(*settings[:3], local, settings.line) + keys


def _old_key_count(abi: Abi) -> int:
    """Where an ISA has keys of its own, the older structure holds them all."""
    return 8 if len(abi.terminal_keys) == len(Settings().keys) else len(abi.terminal_keys)


def _read_settings(thread: Thread, address: int, name: str, before: Settings) -> Settings:
    abi = thread.abi
    if name.startswith("TCSETS"):
        data = thread.memory.read(address, _HEAD.size + len(abi.terminal_keys))
    else:
        old = thread.memory.read(address, _OLD_HEAD.size + _old_key_count(abi))
        data = _encode(abi, before)
        pairs = zip(_HEAD.unpack_from(data), _OLD_HEAD.unpack_from(old), strict=True)
        head = _HEAD.pack(*(whole & ~0xFFFF | low for whole, low in pairs)) + old[_OLD_HEAD.size :]
        data = head + data[len(head) :]
    keys = bytearray(len(Settings().keys))
    for index, key in zip(abi.terminal_keys, data[_HEAD.size :], strict=True):
        keys[index] = key
    input_, output, control, local, line = _HEAD.unpack_from(data)
    local = _swapped(local, list(abi.terminal_flags))
    return Settings(input_, output, control, local, line, bytes(keys))


def _may_control(thread: Thread, terminal: Terminal) -> bool:
    process, kernel = thread.process, thread.kernel
    # A terminal is free again once its session's leader has ended.
    leader = kernel.processes.get(terminal.session or 0)
    taken = leader is not None and not leader.ended
    has_one = kernel.devices.sessions.has_terminal(process.session_id)
    return process.pid == process.session_id and not taken and not has_one


def _control(thread: Thread, file: File, terminal: Terminal) -> None:
    opener = file.open_slave if isinstance(file, Master) else file.reopen
    process = thread.process
    sessions = thread.kernel.devices.sessions
    sessions.attach(terminal, opener, process.session_id, process.group_id)


def admit_to_terminal(thread: Thread, file: File, terminal: Terminal, flags: int) -> None:
    """A session's leader that has no terminal gets the first one that it opens."""
    if terminal.exclusive and not thread.process.credentials.can(Capability.SYS_ADMIN):
        with file:
            raise error(errno.EBUSY)
    wanted = file.readable and not flags & os.O_NOCTTY
    if isinstance(file, Slave) and wanted and _may_control(thread, terminal):
        _control(thread, file, terminal)


def terminal_ioctl(thread: Thread, file: File, terminal: Terminal, name: str, argument: int) -> int:
    memory, devices = thread.memory, thread.kernel.devices
    match name.removesuffix("2"):
        case "TCGETS":
            speeds = struct.pack("<II", _BAUD, _BAUD) if name == "TCGETS2" else b""
            memory.write(argument, _encode(thread.abi, terminal.settings()) + speeds)
        case "TCGETA":
            data = _encode(thread.abi, terminal.settings())
            head = _OLD_HEAD.pack(*(flags & 0xFFFF for flags in _HEAD.unpack_from(data)))
            memory.write(argument, head + data[_HEAD.size :][: _old_key_count(thread.abi)])
        case "TCSETS" | "TCSETSW" | "TCSETSF" | "TCSETA" | "TCSETAW" | "TCSETAF":
            settings = _read_settings(thread, argument, name, terminal.settings())
            if name.startswith(("TCSETSF", "TCSETAF")):
                terminal.discard_input()
            terminal.configure(settings)
            for flag in terminal.ignored_flags():
                thread.kernel.journal.note("unsupported", f"the terminal's flag {flag} is ignored")
        case "TIOCGWINSZ":
            memory.write(argument, terminal.window())
        case "TIOCSWINSZ":
            if (window := memory.read(argument, 8)) != terminal.window():
                terminal.resize(window)
                devices.sessions.signal(terminal, "SIGWINCH")
        case "TCFLSH":
            if argument > termios.TCIOFLUSH:
                raise error(errno.EINVAL)
            if argument != termios.TCOFLUSH:
                terminal.discard_input()
        case "TIOCOUTQ" | "TIOCGETD":
            memory.pack("i", argument, 0)
        case "TIOCSETD":
            if memory.unpack("i", argument) != (0,):
                raise Unsupported("another line discipline")
        case "TCSBRK" | "TCSBRKP":
            pass  # A pseudo-terminal has nothing to drain or break.
        case "TCXONC":
            _control_flow(file, argument)
        case "TIOCEXCL" | "TIOCNXCL":
            terminal.exclusive = name == "TIOCEXCL"
        case "TIOCGEXCL":
            memory.pack("i", argument, terminal.exclusive)
        case "TIOCGPTN" | "TIOCSPTLCK" | "TIOCGPTLCK" | "TIOCGPTPEER" | "TIOCSIG":
            return _master_ioctl(thread, file, name, argument)
        case _ if name in _JOB_REQUESTS:
            _job_ioctl(thread, file, terminal, name, argument)
        case _:
            raise error(errno.ENOTTY)
    return 0


def _control_flow(file: File, action: int) -> None:
    if action > termios.TCION:
        raise error(errno.EINVAL)
    if isinstance(file, Slave):
        file.control_flow(action)
    elif action != termios.TCOON:
        raise Unsupported("stopping the flow of this terminal")


def _master_ioctl(thread: Thread, file: File, name: str, argument: int) -> int:
    if not isinstance(file, Master):
        raise error(errno.ENOTTY)
    if name == "TIOCGPTPEER":
        flags = thread.abi.open_flags.to_host(argument)
        return install(thread, file.open_slave(flags & ~os.O_PATH), flags)
    if name == "TIOCGPTN":
        thread.memory.pack("I", argument, file.number)
    elif name == "TIOCGPTLCK":
        thread.memory.pack("i", argument, file.locked)
    elif name == "TIOCSIG":
        if (signal := thread.abi.signal_name(argument)) not in _SIGNALS_BY_KEY:
            raise error(errno.EINVAL)
        thread.kernel.devices.sessions.signal(file.terminal, signal)
    else:
        file.locked = thread.memory.unpack("i", argument) != (0,)
    return 0


def _job_ioctl(thread: Thread, file: File, terminal: Terminal, name: str, argument: int) -> None:
    process = thread.process
    controls = terminal.session == process.session_id
    if name == "TIOCSCTTY":
        if not controls:
            if not _may_control(thread, terminal):
                raise error(errno.EPERM)
            _control(thread, file, terminal)
    elif not controls and not (isinstance(file, Master) and name.startswith("TIOCG")):
        raise error(errno.ENOTTY)
    elif name == "TIOCGPGRP":
        thread.memory.pack("i", argument, terminal.group)
    elif name == "TIOCGSID":
        thread.memory.pack("i", argument, terminal.session or 0)
    elif name == "TIOCSPGRP":
        terminal.group = _checked_group(process, *thread.memory.unpack("i", argument))
    elif process.pid != process.session_id:
        raise Unsupported("TIOCNOTTY by others than a session's leader", errno.ENOTTY)
    else:
        thread.kernel.devices.sessions.detach(terminal)


def _checked_group(process: Process, group: int) -> int:
    if group < 0:
        raise error(errno.EINVAL)
    others = process.kernel.processes.values()
    member = next((other for other in others if group in (other.group_id, other.pid)), None)
    if required(member, errno.ESRCH).session_id != process.session_id:
        raise error(errno.EPERM)
    return group
