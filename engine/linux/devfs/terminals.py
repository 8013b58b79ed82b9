"""The user's own terminal, and the line discipline of those that the emulator makes up."""

import contextlib
import fcntl
import struct
import termios
from collections import deque
from collections.abc import Callable
from termios import ECHO, ECHOCTL, ICANON, ICRNL, IEXTEN, ISIG, VMIN, VTIME

from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files.file import would_block
from blockwatt.engine.linux.files.terminal import Settings, Terminal

#: The kernel's struct termios where it has asm-generic's numbering, as on every supported host.
TERMIOS = struct.Struct("<4IB19s")
MAX_LINE = 4095
_SIGNAL_KEYS = {termios.VINTR: "SIGINT", termios.VQUIT: "SIGQUIT", termios.VSUSP: "SIGTSTP"}
_NEWLINE, _RETURN = b"\n\r"


class RealTerminal(Terminal):
    """The user's own. Job control stays among guests: the host sees one process."""

    def __init__(self, host_fd: int, on_close: list[Callable[[], None]]) -> None:
        super().__init__()
        self.host_fd = host_fd
        self._original: Settings | None = None
        on_close.append(self._restore)

    def settings(self) -> Settings:
        return Settings(*TERMIOS.unpack_from(fcntl.ioctl(self.host_fd, termios.TCGETS, bytes(64))))

    def configure(self, settings: Settings) -> None:
        self._original = self._original or self.settings()
        fcntl.ioctl(self.host_fd, termios.TCSETS, TERMIOS.pack(*settings))

    def window(self) -> bytes:
        return fcntl.ioctl(self.host_fd, termios.TIOCGWINSZ, bytes(8))

    def resize(self, window: bytes) -> None:
        fcntl.ioctl(self.host_fd, termios.TIOCSWINSZ, window)

    def discard_input(self) -> None:
        fcntl.ioctl(self.host_fd, termios.TCFLSH, termios.TCIFLUSH)

    def _restore(self) -> None:
        """A guest that was stopped in raw mode must not leave the user's shell in it."""
        if self._original:
            with contextlib.suppress(OSError):
                self.configure(self._original)


class VirtualTerminal(Terminal):
    def __init__(self, echo: Callable[[bytes], None], readers: WaitQueue) -> None:
        super().__init__()
        self.readers = readers
        self.hung_up = False
        self._echo = echo
        self._settings = Settings()
        self._window = bytes(8)
        #: Ready to be read. An empty one is an end of file.
        self._lines: deque[bytes] = deque()
        self._ready_bytes = 0
        self._editing = bytearray()
        self._quoted = False

    def settings(self) -> Settings:
        return self._settings

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        if not settings.local & ICANON and self._editing:
            self._finish_line()
        self.readers.wake()

    def ignored_flags(self) -> list[str]:
        settings = self._settings
        output = settings.output if settings.output & termios.OPOST else 0
        lacking = {
            "ISTRIP IUCLC PARMRK": settings.input,
            "OLCUC OCRNL ONOCR XTABS": output,
            "ECHOPRT TOSTOP": settings.local,
        }
        named = ((name, flags) for names, flags in lacking.items() for name in names.split())
        return [name for name, flags in named if flags & getattr(termios, name)]

    def window(self) -> bytes:
        return self._window

    def resize(self, window: bytes) -> None:
        self._window = window

    def discard_input(self) -> None:
        self._lines.clear()
        self._editing.clear()
        self._ready_bytes = 0

    def available(self) -> int:
        return self._ready_bytes

    def has_input(self) -> bool:
        return bool(self._lines if self._settings.local & ICANON else self._ready_bytes)

    def patience_ns(self) -> int | None:
        keys = self._settings.keys
        timed = not self._settings.local & ICANON and not keys[VMIN]
        return keys[VTIME] * 10**8 if timed else None

    def read(self, size: int) -> bytes:
        keys, by_line = self._settings.keys, self._settings.local & ICANON
        if by_line:
            enough = bool(self._lines)
        else:
            enough = self._ready_bytes >= (1 if keys[VTIME] else min(size, keys[VMIN]))
        if size and not enough and not self.hung_up:
            raise would_block()
        data = bytearray()
        while self._lines and len(data) < size:
            line, room = self._lines.popleft(), size - len(data)
            data += line[:room]
            if len(line) > room:
                self._lines.appendleft(line[room:])
            if by_line:
                break
        self._ready_bytes -= len(data)
        return bytes(data)

    def type(self, data: bytes) -> list[str]:
        """Take keys; give the names of the signals that they raise."""
        signals = [name for key in data if (name := self._press(key))]
        self.readers.wake()
        return signals

    def _is(self, key: int, role: int) -> bool:
        return key != 0 and key == self._settings.keys[role]

    def _press(self, key: int) -> str | None:
        flags, local = self._settings.input, self._settings.local
        if self._quoted:
            self._quoted = False
            self._insert(key)
            return None
        for role, name in _SIGNAL_KEYS.items():
            if local & ISIG and self._is(key, role):
                if not local & termios.NOFLSH:
                    self.discard_input()
                self._show(key)
                return name
        if key == _RETURN and flags & termios.IGNCR:
            return None
        if key == _RETURN and flags & ICRNL:
            key = _NEWLINE
        elif key == _NEWLINE and flags & termios.INLCR:
            key = _RETURN
        if local & ICANON:
            self._edit(key)
        else:
            self._insert(key)
            self._finish_line()
        return None

    def _edit(self, key: int) -> None:
        line, extended = self._editing, self._settings.local & IEXTEN
        if self._is(key, termios.VERASE):
            self._erase_to(self._last_character())
        elif self._is(key, termios.VKILL):
            self._erase_to(0)
        elif extended and self._is(key, termios.VWERASE):
            self._erase_to(line.rstrip().rfind(b" ") + 1)
        elif extended and self._is(key, termios.VLNEXT):
            self._quoted = True
        elif self._is(key, termios.VEOF):
            self._finish_line()
        elif key == _NEWLINE or self._is(key, termios.VEOL) or self._is(key, termios.VEOL2):
            line.append(key)
            self._show(key)
            self._finish_line()
        else:
            self._insert(key)

    def _insert(self, key: int) -> None:
        if len(self._editing) < MAX_LINE:
            self._editing.append(key)
            self._show(key)

    def _last_character(self) -> int:
        start = len(self._editing) - 1
        while start > 0 and self._editing[start] & 0xC0 == 0x80:
            start -= 1
        return max(start, 0)

    def _erase_to(self, length: int) -> None:
        while len(self._editing) > length:
            del self._editing[self._last_character() :]
            if self._settings.local & ECHO:
                self._echo(b"\b \b")

    def _finish_line(self) -> None:
        self._lines.append(bytes(self._editing))
        self._ready_bytes += len(self._editing)
        self._editing.clear()

    def _show(self, key: int) -> None:
        local = self._settings.local
        if local & ECHO or (key == _NEWLINE and local & termios.ECHONL):
            is_control = (key < 32 and key not in b"\t\n") or key == 127
            self._echo(bytes([94, key ^ 64] if is_control and local & ECHOCTL else [key]))
