"""The limits that guests begin with, and those on processor time and on processes."""

import errno
import resource

from blockwatt.engine.linux.abi.signals import SignalInfo
from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import LimitReached, error
from blockwatt.engine.linux.files.android_tree import find_tree
from blockwatt.engine.linux.process.credentials import Capability
from blockwatt.engine.linux.process.signalling import send_signal
from blockwatt.engine.linux.process.tasks import RLIM_INFINITY, Kernel, Process

_STACK_BYTES = 8 << 20


def _first_stack_limit() -> int:
    """Whoever has raised `ulimit -s` did so for the program."""
    host = resource.getrlimit(resource.RLIMIT_STACK)[0]
    return RLIM_INFINITY if host == resource.RLIM_INFINITY else max(host, _STACK_BYTES)


def first_limits(kernel: Kernel) -> dict[str, tuple[int, int]]:
    return dict.fromkeys(kernel.abi.limits, (RLIM_INFINITY, RLIM_INFINITY)) | {
        "STACK": (_first_stack_limit(), RLIM_INFINITY),
        "CORE": (0, RLIM_INFINITY),
        "NOFILE": (1024, 4096),
        "NPROC": (kernel.options.task_limit,) * 2,
        "MEMLOCK": (8 << 20,) * 2,
        "SIGPENDING": (4096, 4096),
        "MSGQUEUE": (819_200,) * 2,
        # Android's init lets every process lower its niceness.
        "NICE": (40 if find_tree(kernel.options.sysroot) else 0,) * 2,
        "RTPRIO": (0, 0),
    }


def check_room_for_task(process: Process) -> None:
    kernel, user = process.kernel, process.credentials.uids[0]
    owners = [thread.process for thread in kernel.threads.values()]
    owners += (zombie for zombie in kernel.processes.values() if zombie.ended)
    if len(owners) >= kernel.options.task_limit:
        raise LimitReached(
            f"the guests reached the limit of {kernel.options.task_limit} processes and threads "
            "(--task-limit)"
        )
    tasks = sum(owner.credentials.uids[0] == user for owner in owners)
    is_exempt = user == 0 or process.credentials.can(Capability.SYS_RESOURCE)
    if not is_exempt and tasks >= process.limits["NPROC"][0]:
        raise error(errno.EAGAIN)


def enforce_cpu_limit(process: Process) -> None:
    """SIGXCPU comes once a second from the soft limit on, and SIGKILL at the hard one."""
    kernel, (soft, hard) = process.kernel, process.limits["CPU"]
    if soft == RLIM_INFINITY:
        return
    seconds = kernel.clock.in_ns(process.cpu_time) // NS_PER_S
    if seconds >= hard:
        send_signal(process, SignalInfo(kernel.abi.signals["SIGKILL"]))
    elif seconds >= soft:
        process.limits["CPU"] = soft + 1, hard
        send_signal(process, SignalInfo(kernel.abi.signals["SIGXCPU"]))
