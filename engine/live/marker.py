"""RUN.live: the locked file beside a live run that says who records it, and where.

The lock, which ends with its process, is what makes a run live. The socket is elsewhere, since
the run's folder may be on NFS.
"""

import contextlib
import errno
import fcntl
import json
import os
import socket
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from blockwatt.errors import BlockwattError

_SOCKET_FOLDER_PREFIX = "blockwatt-"
_SOCKET_NAME = "run.sock"
_POLL_SECONDS = 0.01
#: How long a recorder may take to save its run once it has stopped listening.
_CLOSING_SECONDS = 120
#: A viewer holds the lock for an instant when it looks whether the run is live.
_LOCK_TRIES = 10


class Holder(NamedTuple):
    host: str
    pid: int
    socket: str


class TakenError(BlockwattError):
    """Another recorder is writing that run."""


def marker_path(run: Path) -> Path:
    return run.with_name(f"{run.name}.live")


class Claim:
    """The sole right to write a run, and the socket on which its viewers call."""

    def __init__(self, run: Path) -> None:
        self._path = marker_path(run)
        with contextlib.ExitStack() as undo:
            descriptor = _lock(run)
            undo.callback(os.close, descriptor)
            _clear_stale(self._path, descriptor)
            undo.callback(self._path.unlink, missing_ok=True)
            # Not TMPDIR, which may be on NFS or too long for a socket's name, and not
            # XDG_RUNTIME_DIR, which goes at logout.
            local = "/tmp" if os.access("/tmp", os.W_OK) else None
            self.socket_folder = tempfile.mkdtemp(prefix=_SOCKET_FOLDER_PREFIX, dir=local)
            address = os.path.join(self.socket_folder, _SOCKET_NAME)
            undo.callback(_remove_socket, address)
            self.listener = undo.enter_context(socket.socket(socket.AF_UNIX))
            self.listener.bind(address)
            os.chmod(address, 0o600)
            self.listener.listen(64)
            holder = Holder(socket.gethostname(), os.getpid(), address)
            os.pwrite(descriptor, json.dumps(holder._asdict()).encode(), 0)
            self._undo = undo.pop_all()

    def release(self) -> None:
        self._undo.close()


def find_socket(run: Path) -> str | None:
    """The socket of the run's recorder; None if it has none, or once it has saved the run."""
    deadline = time.monotonic() + _CLOSING_SECONDS
    while (text := _read_if_locked(marker_path(run))) is not None:
        holder = _parse(text)
        if holder and holder.host != socket.gethostname():
            raise BlockwattError(
                f"{run} is being recorded on {holder.host}; read it there, or when it has ended"
            )
        if holder and _answers(run, holder):
            return holder.socket
        if time.monotonic() > deadline:
            raise BlockwattError(f"{run} is being recorded, but its recorder does not answer")
        time.sleep(_POLL_SECONDS)
    return None


def _answers(run: Path, holder: Holder) -> bool:
    try:
        # Whoever wrote the marker chose this path, so only a recorder of this user is believed.
        if os.stat(holder.socket).st_uid != os.getuid() and os.getuid() != 0:
            raise PermissionError
        with socket.socket(socket.AF_UNIX) as probe:
            probe.connect(holder.socket)
    except PermissionError:
        raise BlockwattError(
            f"{run} is being recorded by another user; read it when it has ended"
        ) from None
    except OSError:
        return False
    return True


def _read_if_locked(path: Path) -> bytes | None:
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno == errno.EWOULDBLOCK:
            return os.pread(descriptor, 4096, 0)
    finally:
        os.close(descriptor)
    return None


def _parse(text: bytes) -> Holder | None:
    try:
        fields = json.loads(text)
        holder = Holder(str(fields["host"]), int(fields["pid"]), str(fields["socket"]))
    except (ValueError, TypeError, KeyError):
        return None
    folder, name = os.path.split(holder.socket)
    ours = name == _SOCKET_NAME and os.path.basename(folder).startswith(_SOCKET_FOLDER_PREFIX)
    return holder if ours else None


def _lock(run: Path) -> int:
    path = marker_path(run)
    holder = None
    for _ in range(_LOCK_TRIES):
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have removed the file between our open and our lock.
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return descriptor
        except (BlockingIOError, FileNotFoundError):
            holder = _parse(os.pread(descriptor, 4096, 0))
        except OSError:
            os.close(descriptor)
            raise
        os.close(descriptor)
        time.sleep(_POLL_SECONDS)
    by = f" by process {holder.pid} on {holder.host}" if holder else ""
    raise TakenError(f"{run} is being recorded{by}; stop that run, or choose another name with -o")


def _clear_stale(path: Path, descriptor: int) -> None:
    """Tidy up after a recorder that was killed."""
    text = os.pread(descriptor, 4096, 0)
    holder = _parse(text)
    if text and holder is None:
        raise TakenError(f"{path} is in the way; move it, or choose another name with -o")
    if holder and holder.host == socket.gethostname() and not _is_listening(holder.socket):
        _remove_socket(holder.socket)
    os.ftruncate(descriptor, 0)


def _is_listening(address: str) -> bool:
    """True where the marker was copied along with a run that is still live."""
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(address) == 0


def _remove_socket(address: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(address)
    with contextlib.suppress(OSError):
        os.rmdir(os.path.dirname(address))
