"""What the kernel's work is made of, in amounts of what a core's `[kernel]` figures price.

No kernel runs, so the amounts are estimates, the same for every core. docs/kernel.md says which
rest on measurements.
"""

from typing import NamedTuple

#: The name of its image, and of its row wherever costs are divided in another way.
KERNEL = "[kernel]"
#: The work of a block that stands for a system call itself, and for one that the vDSO answers.
CALL, VDSO_CALL = "system call", "vDSO call"


class Amounts(NamedTuple):
    """Each is named after the figure that prices it: `kernel.call_cycles` and so on."""

    #: Ways into the kernel and back.
    call_cycles: float = 0
    #: Instructions that find their code and data in the caches, and those that do not.
    cpi: float = 0
    cold_cpi: float = 0
    #: A switch of threads together with the wake-up that led to it.
    switch_cycles: float = 0
    #: A page that is mapped, and later unmapped.
    page_cycles: float = 0
    #: Bytes copied from memory.
    byte_cycles: float = 0
    vdso_cycles: float = 0


FIGURES = tuple(f"kernel.{name}" for name in Amounts._fields)
#: The figures of a core like Cortex-A53. They give *kernel work*, which is the same on any device.
REFERENCE = Amounts(570, 2, 4, 12_000, 1000, 1, 80)


class Work(NamedTuple):
    #: What one execution of its block stands for.
    unit: str
    amounts: Amounts
    #: Whether Linux counts it as a page fault.
    is_fault: bool = False


def _hot(unit: str, instructions: float) -> Work:
    return Work(unit, Amounts(cpi=instructions))


def _cold(unit: str, instructions: float) -> Work:
    return Work(unit, Amounts(cold_cpi=instructions))


def _fault(unit: str, instructions: float, copied_bytes: float = 0) -> Work:
    return Work(unit, Amounts(1, instructions, byte_cycles=copied_bytes), is_fault=True)


#: All but the system calls themselves.
WORKS = {
    # Filling a page with zeroes takes about a quarter as long as copying it.
    "anonymous page fault": _fault("the first touch of a page, which is zeroed", 1000, 1024),
    "file page fault": _fault("a fault in a mapped file that is in the page cache", 900),
    "file write fault": _fault("the first store to a page of a shared file", 3900),
    "copy-on-write fault": _fault("a store that makes a private copy of its page", 1200, 4096),
    "minor page fault": _fault("a fault that needs no new page", 400),
    "pages mapped": Work("a page that a fault maps", Amounts(page_cycles=0.6)),
    "pages unmapped": Work("a page that is unmapped", Amounts(page_cycles=0.4)),
    "pages changed": Work("a page that is protected or moved", Amounts(page_cycles=0.1)),
    "pages forked": Work("a page that a child gets to share", Amounts(page_cycles=0.3)),
    "mappings forked": _cold("a mapping that a child gets", 900),
    "mappings freed": _cold("a mapping that ends with its program", 600),
    "address space forked": _cold("a new process's page tables and other state", 70_000),
    "address space freed": _cold("the end of a program's page tables and other state", 50_000),
    "program loaded": _cold("the reading of a program's headers, and its first mappings", 70_000),
    "context switch": Work("a thread's giving up its core", Amounts(switch_cycles=0.6)),
    "wake-up": Work("the waking of a thread", Amounts(switch_cycles=0.4)),
    "signal delivery": _hot("a signal's frame, built on the handler's stack", 2000),
    "signal sent": _hot("a signal that is queued", 700),
    "trap": Work("an instruction that raises a signal", Amounts(1, 300)),
    "CPU clock": Work("a reading that the vDSO leaves to the kernel", Amounts(1, 300)),
    "path lookup": _hot("the start and the end of a walk along a path", 1250),
    "path components": _hot("a name in a path, found in the cache of names", 150),
    "folder entries": _hot("an entry that is listed", 500),
    "descriptors polled": _hot("a descriptor that is asked whether it is ready", 60),
    "file read": _hot("a read from the page cache", 450),
    "file write": _hot("a write to the page cache", 1500),
    "pipe transfer": _hot("a read or write of a pipe", 600),
    "socket transfer": _hot("a message that a local socket sends or receives", 1500),
    "network send": _hot("a packet's way down the IP stack", 7000),
    "network receive": _hot("a packet's way up to a socket", 3000),
    "terminal transfer": _hot("a read or write of a terminal", 2500),
    "bytes copied": Work("a byte that is copied to or from a program", Amounts(byte_cycles=1)),
    "bytes cleared": Work("a byte that is set to zero", Amounts(byte_cycles=0.25)),
    "bytes stored": Work("a byte copied to new pages of a file", Amounts(cpi=0.4, byte_cycles=1)),
    "bytes piped": _hot("a byte that enters or leaves a pipe", 0.6),
    "bytes sent or received": Work("a byte through a socket", Amounts(cpi=0.05, byte_cycles=0.5)),
    "bytes generated": _hot("a byte of random data, of /proc or through a terminal", 8),
}


def _call(unit: str, instructions: float = 0, cold: float = 0) -> Work:
    return Work(f"a system call that {unit}", Amounts(1, instructions, cold))


#: The kinds of call, each with its members. A name stands for its variants too: see `kind_of_call`.
_KINDS = {
    _call("gives a value that is at hand"): """
        getpid gettid getppid getpgrp getegid getgid geteuid getuid umask unknown set_tid_address
        set_tls set_thread_area get_thread_area get_tls_segment arch_prctl set_robust_list rseq
        personality sched_get_priority_max sched_get_priority_min getcpu time pkey_alloc pkey_free
        sysmips""",
    _call("reads or sets a little state", 120): """
        getpgid getsid getresgid getresuid getgroups capget clock_gettime clock_getres gettimeofday
        rt_sigprocmask sigprocmask rt_sigpending sigpending sigaltstack rt_sigaction sigaction lseek
        _llseek fcntl dup dup2 dup3 getrlimit ugetrlimit setrlimit prlimit prctl get_robust_list
        uname sched_getscheduler sched_getparam sched_getattr sched_rr_get_interval getpriority
        ioprio_get get_mempolicy timer_getoverrun fadvise arm_fadvise fadvise64_ arm_fadvise64_""",
    _call("reads or writes, before its file's own work", 200): """
        read write pread pwrite sendto send recvfrom recv""",
    _call("finds an object and does a little to it", 450): """
        readv writev preadv pwritev preadv2 pwritev2 sendmsg recvmsg sendmmsg recvmmsg close ioctl
        futex futex_waitv sched_yield kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo
        pidfd_send_signal getrusage times sysinfo getcwd fchdir getrandom getitimer timer_gettime
        timerfd_gettime adjtimex clock_adjtime clock_settime settimeofday sched_getaffinity flock
        getsockname getpeername getsockopt setsockopt semop semtimedop semctl msgctl shmctl ipc
        mq_getsetattr mq_notify epoll_wait epoll_pwait epoll_pwait2 poll ppoll pause rt_sigsuspend
        sigsuspend old_sigsuspend rt_sigtimedwait rt_sigreturn sigreturn membarrier msync mincore
        kcmp faccessat faccessat2 access readlink readlinkat chdir chroot socketcall""",
    _call("gathers a file's status, or arms a timer", 1000): """
        stat lstat fstat newfstatat fstatat statx statfs fstatfs name_to_handle_at getdents getxattr
        lgetxattr fgetxattr listxattr llistxattr flistxattr select _newselect old_select pselect6
        epoll_ctl nanosleep clock_nanosleep alarm setitimer timer_settime timerfd_settime wait4
        waitpid waitid setpgid setsid setpriority nice ioprio_set sched_setscheduler sched_setparam
        sched_setattr sched_setaffinity msgsnd msgrcv mq_timedsend mq_timedreceive sendfile
        copy_file_range splice tee vmsplice process_vm_readv process_vm_writev ptrace cacheflush
        readahead close_range listen""",
    _call("makes or ends an object in memory", 2200): """
        open openat openat2 creat eventfd eventfd2 timerfd_create signalfd signalfd4 pidfd_open
        pidfd_getfd epoll_create epoll_create1 timer_create timer_delete inotify_add_watch
        inotify_rm_watch semget msgget setresgid setresuid setregid setreuid setgid setuid setfsgid
        setfsuid setgroups capset unshare bind shutdown set_mempolicy modify_ldt""",
    _call("changes the list of mappings", 2500): """
        brk mmap mmap2 old_mmap munmap mprotect pkey_mprotect mremap remap_file_pages madvise mlock
        mlock2 munlock mlockall munlockall mbind shmat shmdt""",
    _call("makes an inode, or changes one on a file system", 1500, 2000): """
        pipe pipe2 pipe_in_registers socket socketpair memfd_create inotify_init inotify_init1
        mq_open mq_unlink shmget chmod fchmod fchmodat fchmodat2 chown lchown fchown fchownat
        old_chown old_lchown old_fchown utime utimes utimensat futimesat setxattr lsetxattr
        fsetxattr removexattr lremovexattr fremovexattr truncate ftruncate fallocate accept
        accept4""",
    _call("changes a folder, makes a connection or starts a disk's work", 3000, 7000): """
        mkdir mkdirat mknod mknodat symlink symlinkat link linkat rmdir unlink unlinkat rename
        renameat renameat2 connect fsync fdatasync sync_file_range arm_sync_file_range sync
        syncfs""",
    _call("starts or ends a thread or a program", 3000, 10_000): """
        clone clone3 fork vfork execve execveat exit exit_group""",
}
CALLS = {name: kind for kind, names in _KINDS.items() for name in names.split()}
_VDSO = Work("a call that the vDSO answers without the kernel", Amounts(vdso_cycles=1))


def kind_of_call(name: str) -> Work | None:
    """Variants for wider ids, offsets and times cost the same."""
    return CALLS.get(name.removesuffix("_time64").removesuffix("32").removesuffix("64"))


def work_of(call: str | None, work: str) -> Work:
    """Of a block. A call that is refused as unknown costs what the cheapest does."""
    if work == VDSO_CALL:
        return _VDSO
    return WORKS.get(work) or kind_of_call(call or "") or CALLS["unknown"]


def cycles_of(amounts: Amounts, figures: Amounts) -> float:
    return sum(amount * figure for amount, figure in zip(amounts, figures, strict=True))


def function_name(call: str | None, work: str) -> str:
    return f"{KERNEL} {call if work in (CALL, VDSO_CALL) else work}"


def within(call: str | None, work: str) -> str:
    """What tells a block from the others of its function."""
    return f" in {call}" if call and work not in (CALL, VDSO_CALL) else ""


def description(call: str | None, work: str) -> str:
    """What stands in place of its disassembly."""
    return f"; estimated: {work_of(call, work).unit}"
