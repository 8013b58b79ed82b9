"""The ioctls of terminals."""

import errno
import os
import struct
import termios

from blockwatt.engine.linux.abi.base import Abi
from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.devfs.ptys import Master, Slave
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.terminal import Settings, Terminal
from blockwatt.engine.linux.process.tasks import Process, Thread
from blockwatt.engine.linux.syscalls.common.lookup import install

_HEAD = struct.Struct("<4IB")
_BAUD = 38400
#: A virtual line has nothing to drain, break or pause.
_WITHOUT_EFFECT = ("TCSBRK", "TCSBRKP", "TCXONC", "TIOCEXCL", "TIOCNXCL")


def _swapped(flags: int, moves: list[tuple[int, int]]) -> int:
    kept = flags & ~sum(old for old, _ in moves)
    return kept | sum(new for old, new in moves if flags & old)


def _encode(abi: Abi, settings: Settings) -> bytes:
    local = _swapped(settings.local, [(ours, guest) for guest, ours in abi.terminal_flags])
    keys = bytes(settings.keys[index] for index in abi.terminal_keys)
    return _HEAD.pack(*settings[:3], local, settings.line) + keys


def _read_settings(thread: Thread, address: int) -> Settings:
    abi = thread.abi
    data = thread.memory.read(address, _HEAD.size + len(abi.terminal_keys))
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


def adopt_terminal(thread: Thread, file: File) -> None:
    """A session's leader that has no terminal gets the first one that it opens."""
    if isinstance(file, Slave) and file.readable and _may_control(thread, file.terminal):
        _control(thread, file, file.terminal)


def terminal_ioctl(thread: Thread, file: File, terminal: Terminal, name: str, argument: int) -> int:
    memory, devices = thread.memory, thread.kernel.devices
    match name.removesuffix("2"):
        case "TCGETS":
            speeds = struct.pack("<II", _BAUD, _BAUD) if name == "TCGETS2" else b""
            memory.write(argument, _encode(thread.abi, terminal.settings()) + speeds)
        case "TCSETS" | "TCSETSW" | "TCSETSF":
            settings = _read_settings(thread, argument)
            if name.startswith("TCSETSF"):
                terminal.discard_input()
            terminal.configure(settings)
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
        case "TIOCOUTQ":
            memory.pack("i", argument, 0)
        case "TIOCGPTN" | "TIOCSPTLCK" | "TIOCGPTPEER":
            return _master_ioctl(thread, file, name, argument)
        case _ if name not in _WITHOUT_EFFECT:
            _job_ioctl(thread, file, terminal, name, argument)
    return 0


def _master_ioctl(thread: Thread, file: File, name: str, argument: int) -> int:
    if not isinstance(file, Master):
        raise error(errno.ENOTTY)
    if name == "TIOCGPTPEER":
        flags = thread.abi.open_flags.to_host(argument)
        return install(thread, file.open_slave(flags & ~os.O_PATH), flags)
    if name == "TIOCGPTN":
        thread.memory.pack("I", argument, file.number)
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
    elif name == "TIOCNOTTY" and process.pid == process.session_id:
        thread.kernel.devices.sessions.detach(terminal)


def _checked_group(process: Process, group: int) -> int:
    if group < 0:
        raise error(errno.EINVAL)
    others = process.kernel.processes.values()
    member = next((other for other in others if group in (other.group_id, other.pid)), None)
    if required(member, errno.ESRCH).session_id != process.session_id:
        raise error(errno.EPERM)
    return group
