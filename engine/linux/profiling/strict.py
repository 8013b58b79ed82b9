"""Strict mode: catches the disk, the network and unclosed descriptors on main threads."""

from collections.abc import Callable
from functools import partial
from socket import AF_INET, AF_INET6
from typing import NamedTuple

from blockwatt.engine.counting.io import Site
from blockwatt.engine.counting.journal import readable
from blockwatt.engine.linux.devfs.streams import RedirectedFile
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.hostfiles import HostFile
from blockwatt.engine.linux.files.namespace import Located
from blockwatt.engine.linux.process.lifecycle import kill_process
from blockwatt.engine.linux.process.tasks import Kernel, Thread
from blockwatt.engine.linux.profiling.io import READS, SYNCS, WRITES, observe
from blockwatt.engine.linux.sockets.socket import Socket, decode_address
from blockwatt.engine.options import Policy
from blockwatt.engine.symbols.loaders import is_libc_too, is_loader

#: Where the loader is part of the C library, these functions tell its work from the rest.
LANDMARKS = ("dlopen", "__libc_start_main")
_MAX_PATH_BYTES, _MAX_ADDRESS_BYTES = 4096, 128
_STANDARD_STREAMS = 3
_NOT_ON_DISK = ("/proc/", "/sys/", "/dev/", "/memfd:")

_RESIZES = ("ftruncate", "ftruncate64", "fallocate", "syncfs", "sync_file_range")
#: By the positions of the descriptors that they read and write.
_COPIES = {
    **dict.fromkeys(["sendfile", "sendfile64"], (1, 0)),
    **dict.fromkeys(["copy_file_range", "splice"], (0, 2)),
}
#: By the position of the path that they change, among their handler's arguments.
_CHANGES = {
    **dict.fromkeys(["truncate", "truncate64"], 0),
    **dict.fromkeys(["mkdir", "mkdirat", "rmdir", "unlink", "unlinkat"], 1),
    **dict.fromkeys(["rename", "renameat", "renameat2"], 1),
    **{"symlink": 2, "symlinkat": 2, "link": 3, "linkat": 3},
}
_MAKE_ONE = (
    *("open", "openat", "openat2", "creat", "socket", "accept", "accept4", "dup", "dup2", "dup3"),
    *("memfd_create", "eventfd", "eventfd2", "timerfd_create", "signalfd", "signalfd4"),
    *("epoll_create", "epoll_create1", "pidfd_open", "inotify_init", "inotify_init1"),
)
#: They never wait, so whatever is new after them is theirs.
_MAKE_ANY = ("pipe", "pipe2", "socketpair", "fcntl", "fcntl64")
_F_DUPFD, _F_DUPFD_CLOEXEC = 0, 1030

_Check = Callable[[str, Thread, list[int]], None]


class _Opened(NamedTuple):
    file: File
    site: Site
    syscall: str


class StrictMode:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._profiler = kernel.profiler
        self._policies = kernel.options.strict
        #: By PID and descriptor. One that was closed since has another file, or none.
        self._opened: dict[int, dict[int, _Opened]] = {}

    def observe_calls(self) -> None:
        checks: list[tuple[_Check, tuple[str, ...]]] = [
            (self._reading, (*READS, "recvmmsg", "recvmmsg_time64", "getdents", "getdents64")),
            (self._writing, (*WRITES, *SYNCS, *_RESIZES, "sendmmsg")),
            (self._copying, (*_COPIES,)),
            (self._changing, (*_CHANGES,)),
            (self._connecting, ("connect", "accept", "accept4")),
        ]
        if "leaked-fd" in self._policies:
            checks += [(self._opening, _MAKE_ONE + _MAKE_ANY)]
            observe(self._kernel, "exit_group", partial(self._exiting, True))
            observe(self._kernel, "exit", partial(self._exiting, False))
        for check, names in checks:
            for name in names:
                observe(self._kernel, name, partial(self._on_main_thread, check, name))

    def _on_main_thread(self, check: _Check, name: str, thread: Thread, values: list[int]) -> None:
        if self._profiler.tracing and thread.tid == thread.process.pid:
            check(name, thread, values)

    def _reading(self, name: str, thread: Thread, values: list[int]) -> None:
        self._using(name, thread, values[0], "disk-read")

    def _writing(self, name: str, thread: Thread, values: list[int]) -> None:
        self._using(name, thread, values[0], "disk-write")

    def _copying(self, name: str, thread: Thread, values: list[int]) -> None:
        source, sink = _COPIES[name]
        self._using(name, thread, values[source], "disk-read")
        if not thread.ended:
            self._using(name, thread, values[sink], "disk-write")

    def _using(self, name: str, thread: Thread, fd: int, on_disk: Policy) -> None:
        file = thread.process.descriptors.files.get(fd)
        if file and _is_network(file):
            self._catch(thread, "network", name, file.name())
        elif file and _is_on_disk(file):
            self._catch(thread, on_disk, name, file.name())

    def _changing(self, name: str, thread: Thread, values: list[int]) -> None:
        try:
            path = readable(thread.memory.read_string(values[_CHANGES[name]], _MAX_PATH_BYTES))
        except OSError:
            return  # The call fails for the same reason.
        if not _is_virtual(path):
            self._catch(thread, "disk-write", name, path)

    def _connecting(self, name: str, thread: Thread, values: list[int]) -> None:
        file = thread.process.descriptors.files.get(values[0])
        if not isinstance(file, Socket) or not _is_network(file):
            return
        target = file.name()
        if name == "connect":
            try:
                data = thread.memory.read(values[1], min(max(values[2], 0), _MAX_ADDRESS_BYTES))
                target = decode_address(file.family, data).text(file.family)
            except OSError:
                return
        self._catch(thread, "network", name, target)

    def _opening(self, name: str, thread: Thread, values: list[int]) -> None:
        if name.startswith("fcntl") and values[1] not in (_F_DUPFD, _F_DUPFD_CLOEXEC):
            return
        if self._is_loading(thread):
            return
        files, site = thread.process.descriptors.files, self._profiler.site()
        before = set(files) if name in _MAKE_ANY else None
        opened = self._opened.setdefault(thread.process.pid, {})

        def remember(result: int) -> None:
            for fd in files.keys() & {result} if before is None else files.keys() - before:
                opened[fd] = _Opened(files[fd], site, name)

        thread.on_result = remember

    def _exiting(self, whole_process: bool, thread: Thread, values: list[int]) -> None:
        process = thread.process
        if not whole_process and len(process.threads) > 1:
            return
        leaks = [
            (site, name, file.name())
            for fd, (file, site, name) in self._opened.pop(process.pid, {}).items()
            if fd >= _STANDARD_STREAMS and process.descriptors.files.get(fd) is file
        ]
        for site, name, target in leaks:
            self._profiler.io.violated(process.pid, site, "leaked-fd", name, target)
        if leaks:
            self._punish(thread, "leaked-fd", *leaks[0][1:])

    def _catch(self, thread: Thread, policy: Policy, name: str, target: str) -> None:
        if policy in self._policies and not self._is_loading(thread):
            self._profiler.io.violated(thread.tid, self._profiler.site(), policy, name, target)
            self._punish(thread, policy, name, target)

    def _punish(self, thread: Thread, policy: Policy, name: str, target: str) -> None:
        kernel = self._kernel
        if kernel.options.penalty == "log":
            kernel.journal.note("strict", "strict mode was violated: see `report --by violation`")
            return
        what = f"{policy}: {name} of {readable(target)}"
        kernel.journal.note("strict", f"strict mode killed process {thread.process.pid} for {what}")
        kill_process(thread.process, kernel.abi.signals["SIGABRT"], kernel.machine.pc)

    def _is_loading(self, thread: Thread) -> bool:
        pc = thread.abi.calling_pc(self._kernel.machine, thread.memory)
        region = thread.memory.regions.find(pc)
        image = region.file.name if region and region.file else ""
        if not is_libc_too(image):
            return is_loader(image)
        on_stack = self._profiler.landmarks_on_stack()
        return "dlopen" in on_stack or "__libc_start_main" not in on_stack


def _is_network(file: File) -> bool:
    return isinstance(file, Socket) and file.family in (AF_INET, AF_INET6)


def _is_on_disk(file: File) -> bool:
    """Where a standard stream leads is the user's choice, and not the program's."""
    stored = isinstance(file, HostFile | Located) and not isinstance(file, RedirectedFile)
    return stored and not _is_virtual(file.name())


def _is_virtual(path: str) -> bool:
    return f"{path}/".startswith(_NOT_ON_DISK)
