"""Making, naming and connecting sockets."""

import errno
import os
import stat
from functools import partial
from select import POLLIN, POLLOUT
from socket import (
    AF_INET,
    AF_INET6,
    AF_NETLINK,
    AF_UNIX,
    IPPROTO_TCP,
    IPPROTO_UDP,
    NETLINK_ROUTE,
    SHUT_RDWR,
)

from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.files.inodes import SOCKETS, Inode
from blockwatt.engine.linux.process.credentials import EFFECTIVE
from blockwatt.engine.linux.process.tasks import Kernel, Thread
from blockwatt.engine.linux.procfs import caller_of
from blockwatt.engine.linux.sockets.host import HostSocket, new_host_socket
from blockwatt.engine.linux.sockets.local import LocalSocket
from blockwatt.engine.linux.sockets.netlink import RouteSocket
from blockwatt.engine.linux.sockets.network import NoGuestThere
from blockwatt.engine.linux.sockets.socket import (
    ANY,
    Address,
    Credentials,
    Socket,
    decode_address,
    encode_address,
)
from blockwatt.engine.linux.sockets.tcp import TcpSocket
from blockwatt.engine.linux.sockets.udp import UdpSocket
from blockwatt.engine.linux.sockets.unix import UnixSocket, is_path
from blockwatt.engine.linux.syscalls.common import lookup
from blockwatt.engine.linux.syscalls.common.blocking import when_ready
from blockwatt.engine.linux.syscalls.common.lookup import AT_FDCWD
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, UInt, syscall
from blockwatt.engine.linux.syscalls.names import make_node

MAX_ADDRESS = 128
INTERNET_PROTOCOLS = {"STREAM": IPPROTO_TCP, "DGRAM": IPPROTO_UDP}
_OTHER_PROTOCOLS = {
    "STREAM": {132: "SCTP", 262: "multipath TCP"},
    "DGRAM": {1: "ICMP", 58: "ICMPv6", 136: "UDP-Lite"},
}
_TYPE_MASK = 0xF
#: Linux's AF_MAX and SOCK_MAX.
_FAMILIES, _TYPES = 46, 11


def socket_at(thread: Thread, fd: int) -> Socket:
    file = thread.process.descriptors.opened(fd)
    if not isinstance(file, Socket):
        raise error(errno.ENOTSOCK)
    thread.medium = file.medium
    return file


def _count_bytes(kernel: Kernel, size: int) -> None:
    caller_of(kernel).network_bytes += size


def _credentials(kernel: Kernel) -> Credentials:
    process = caller_of(kernel).process
    return process.pid, process.credentials.uids[EFFECTIVE], process.credentials.gids[EFFECTIVE]


def _socket_file(kernel: Kernel, path: bytes, create: bool) -> Inode:
    thread = caller_of(kernel)
    if not create:
        node = lookup.find_path(thread, AT_FDCWD, os.fsdecode(path))
        if node.host is not None and not os.access(node.host, os.W_OK):
            raise error(errno.EACCES)
        return node.inode
    try:
        return make_node(thread, AT_FDCWD, os.fsdecode(path), stat.S_IFSOCK | 0o777)
    except FileExistsError:
        raise error(errno.EADDRINUSE) from None


def read_address(thread: Thread, socket: Socket, address: int, size: int) -> Address | None:
    """None for AF_UNSPEC."""
    if not 2 <= size <= MAX_ADDRESS:
        raise error(errno.EINVAL)
    data = thread.memory.read(address, size)
    # UDP over IPv6 takes the addresses of IPv4 as they are.
    if (socket.family, socket.kind, data[:2]) == (AF_INET6, "DGRAM", bytes([AF_INET, 0])):
        return decode_address(AF_INET, data)
    return decode_address(socket.family, data) if any(data[:2]) else None


def store_address(
    thread: Thread, socket: Socket, value: Address | None, address: int, size_address: int
) -> None:
    (room,) = thread.memory.unpack("i", size_address)
    if room < 0:
        raise error(errno.EINVAL)
    data = encode_address(socket.family, value) if value else b""
    thread.memory.write(address, data[:room])
    thread.memory.pack("i", size_address, len(data))


def leave_run(thread: Thread, socket: Socket, to: Address, refusal: NoGuestThere) -> Socket:
    """With --net, put a socket of the host in the place of an AF_UNIX one that no guest answers."""
    if not thread.kernel.options.net or socket.family != AF_UNIX:
        thread.kernel.network.refused(refusal.address)
        raise refusal
    if is_path(to):
        node = lookup.find_path(thread, AT_FDCWD, os.fsdecode(to.host))
        to = Address(os.fsencode(node.host or ""))
    unconnected = new_host_socket(AF_UNIX, socket.kind)
    host = HostSocket(socket.inode, socket.flags, socket.kind, unconnected)
    host.timeouts_ns, host.stamping = socket.timeouts_ns, socket.stamping
    try:
        for option, number in socket.settings.items() if isinstance(socket, LocalSocket) else ():
            asked = number // 2 if option.endswith("BUF") else number
            host.set_option(option, asked.to_bytes(4, "little", signed=True))
        host.connect(to)
    except OSError as failure:
        host.release()
        raise (failure if failure.errno else error(errno.ENAMETOOLONG)) from None
    descriptors = thread.process.descriptors
    for fd in [fd for fd, file in descriptors.files.items() if file is socket]:
        descriptors.put(fd, host, fd in descriptors.closing_on_exec)
    return host


def _new_inode(thread: Thread) -> Inode:
    return thread.kernel.filesystem.inodes.anonymous(SOCKETS, stat.S_IFSOCK | 0o777)


def _check_protocol(family: int, kind: str, protocol: int) -> None:
    if family == AF_UNIX:
        if protocol not in (0, AF_UNIX):
            raise error(errno.EPROTONOSUPPORT)
    elif family == AF_NETLINK:
        if kind not in ("RAW", "DGRAM"):
            raise error(errno.ESOCKTNOSUPPORT)
        if protocol != NETLINK_ROUTE:
            raise Unsupported(f"the netlink protocol {protocol}", errno.EPROTONOSUPPORT)
    elif kind not in INTERNET_PROTOCOLS:
        if kind == "RAW" and not protocol:
            raise error(errno.EPROTONOSUPPORT)
        raise Unsupported(f"SOCK_{kind}", errno.EPERM if kind == "RAW" else errno.ESOCKTNOSUPPORT)
    elif protocol in _OTHER_PROTOCOLS[kind]:
        raise Unsupported(_OTHER_PROTOCOLS[kind][protocol], errno.EPROTONOSUPPORT)
    elif protocol not in (0, INTERNET_PROTOCOLS[kind]):
        raise error(errno.EPROTONOSUPPORT)


def _new_socket(thread: Thread, family: int, type_: int, protocol: int) -> Socket:
    kernel = thread.kernel
    flags = lookup.creation_flags(thread, type_, _TYPE_MASK)
    if not 0 < family < _FAMILIES:
        raise error(errno.EAFNOSUPPORT)
    if family not in (AF_UNIX, AF_INET, AF_INET6, AF_NETLINK):
        raise Unsupported(f"the address family {family}", errno.EAFNOSUPPORT)
    if type_ & _TYPE_MASK >= _TYPES:
        raise error(errno.EINVAL)
    kind = kernel.abi.socket_types.get(type_ & _TYPE_MASK)
    if kind is None:
        raise Unsupported(f"the type {type_ & _TYPE_MASK}", errno.ESOCKTNOSUPPORT)
    _check_protocol(family, kind, protocol)
    if family != AF_UNIX and kernel.options.net:
        host, inode = new_host_socket(family, kind), _new_inode(thread)
        if family == AF_NETLINK:
            return HostSocket(inode, flags, kind, host)
        return HostSocket(inode, flags, kind, host, partial(_count_bytes, kernel))
    network = kernel.network
    network.credentials = partial(_credentials, kernel)
    network.socket_file = partial(_socket_file, kernel)
    make: type[LocalSocket] = TcpSocket if kind == "STREAM" else UdpSocket
    if family == AF_UNIX:
        make, kind = UnixSocket, "DGRAM" if kind == "RAW" else kind
    elif family == AF_NETLINK:
        make = RouteSocket
    return make(_new_inode(thread), flags, family, kind, network)


@syscall("socket")
def socket_(thread: Thread, family: Int, type_: UInt, protocol: Int) -> int:
    flags = lookup.creation_flags(thread, type_, _TYPE_MASK)
    return lookup.install(thread, _new_socket(thread, family, type_, protocol), flags)


@syscall("socketpair")
def socketpair(thread: Thread, family: Int, type_: UInt, protocol: Int, fds: Pointer) -> None:
    first, second = (_new_socket(thread, family, type_, protocol) for _ in range(2))
    if not (isinstance(first, UnixSocket) and isinstance(second, UnixSocket)):
        first.release()
        second.release()
        raise error(errno.EOPNOTSUPP)
    first.join(second)
    flags = lookup.creation_flags(thread, type_, _TYPE_MASK)
    lookup.install_pair(thread, first, second, flags, fds)


@syscall("bind")
def bind(thread: Thread, fd: Int, address: Pointer, size: Int) -> None:
    socket = socket_at(thread, fd)
    wanted = read_address(thread, socket, address, size)
    if wanted is None and socket.family in (AF_INET, AF_INET6):
        # Old programs leave the family out when they mean any IPv4 address.
        wanted = decode_address(socket.family, b"\2\0" + thread.memory.read(address + 2, size - 2))
        if wanted.host != ANY[AF_INET]:
            raise error(errno.EAFNOSUPPORT)
    if wanted is None or (socket.family == AF_UNIX and isinstance(socket, HostSocket)):
        raise error(errno.EINVAL)
    socket.bind(wanted)


@syscall("listen")
def listen(thread: Thread, fd: Int, backlog: Int) -> None:
    socket_at(thread, fd).listen(backlog)


@syscall("connect")
async def connect(thread: Thread, fd: Int, address: Pointer, size: Int) -> None:
    socket = socket_at(thread, fd)
    to = read_address(thread, socket, address, size)
    try:
        await when_ready(thread, socket, POLLOUT, partial(socket.connect, to))
    except NoGuestThere as refusal:
        assert to
        leave_run(thread, socket, to, refusal)


@syscall("accept4")
@syscall("accept", flags=0)
async def accept4(
    thread: Thread, fd: Int, address: Pointer, size_address: Pointer, flags: UInt
) -> int:
    flags, listener = lookup.creation_flags(thread, flags), socket_at(thread, fd)
    lookup.free_descriptor(thread)
    accept = partial(listener.accept, _new_inode(thread))
    socket = await when_ready(thread, listener, POLLIN, accept)
    socket.flags |= flags & os.O_NONBLOCK
    new_fd = lookup.install(thread, socket, flags)
    try:
        if address:
            store_address(thread, socket, socket.peer_address(), address, size_address)
    except OSError:
        thread.process.descriptors.close(new_fd)
        raise
    return new_fd


@syscall("shutdown")
def shutdown(thread: Thread, fd: Int, how: UInt) -> None:
    socket = socket_at(thread, fd)
    if how > SHUT_RDWR:
        raise error(errno.EINVAL)
    socket.shutdown(how)


@syscall("getsockname", own=True)
@syscall("getpeername", own=False)
def get_name(thread: Thread, fd: Int, address: Pointer, size: Pointer, *, own: bool) -> None:
    socket = socket_at(thread, fd)
    name = socket.own_address() if own else socket.peer_address()
    store_address(thread, socket, name, address, size)
