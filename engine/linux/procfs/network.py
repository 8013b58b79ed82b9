"""/proc/net, and the network's devices in /sys."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from socket import AF_INET, AF_INET6, AF_UNIX

from blockwatt.engine.linux.process.tasks import Kernel
from blockwatt.engine.linux.procfs.tree import Tree, lines
from blockwatt.engine.linux.sockets import interfaces
from blockwatt.engine.linux.sockets.local import LocalSocket
from blockwatt.engine.linux.sockets.socket import ANY, Address
from blockwatt.engine.linux.sockets.tcp import CLOSE, ESTABLISHED, TcpSocket

_NAME = interfaces.LOOPBACK_NAME.decode()
_ROUTE_TITLES = "Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT"
_DEVICE_TITLES = (
    "Inter-|   Receive                                                |  Transmit",
    " face |bytes    packets errs drop fifo frame compressed multicast"
    "|bytes    packets errs drop fifo colls carrier compressed",
)
_SOCKET_TITLES = (
    "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt"
    "   uid  timeout inode"
)
_UNIX_TYPES = {"STREAM": 1, "DGRAM": 2, "SEQPACKET": 5}


def _sockets(kernel: Kernel, family: int) -> Iterator[LocalSocket]:
    files = (file for one in kernel.processes.values() for file in one.descriptors.files.values())
    return (f for f in dict.fromkeys(files) if isinstance(f, LocalSocket) and f.family == family)


def _endpoint(family: int, address: Address | None) -> str:
    host, port, _ = address or Address(ANY[family])
    words = (host[start : start + 4] for start in range(12 if family == AF_INET else 0, 16, 4))
    return "".join(word[::-1].hex() for word in words).upper() + f":{port:04X}"


def _internet(kernel: Kernel, family: int, kind: str) -> str:
    rows = [_SOCKET_TITLES]
    for socket in _sockets(kernel, family):
        state = ESTABLISHED if socket.remote else CLOSE
        state = socket.state() if isinstance(socket, TcpSocket) else state
        if socket.kind == kind and socket.address and (kind == "DGRAM" or state != CLOSE):
            ends = f"{_endpoint(family, socket.address)} {_endpoint(family, socket.remote)}"
            queues = f"{socket.unsent_bytes():08X}:{socket.inbox.size:08X}"
            rest = f"00:00000000 00000000 {socket.credentials[1]:5} 0 {socket.inode.number} 1 0"
            rows.append(f"{len(rows) - 1:4}: {ends} {state:02X} {queues} {rest}")
    return lines(rows)


def _unix(kernel: Kernel) -> str:
    rows = ["Num       RefCount Protocol Flags    Type St Inode Path"]
    for socket in _sockets(kernel, AF_UNIX):
        state = f"{socket.is_listening() << 16:08X} {_UNIX_TYPES[socket.kind]:04X}"
        state += f" {3 if socket.peer else 1:02X} {socket.inode.number}"
        rows.append(f"{0:016x}: 00000002 00000000 {state} {socket.own_address().text(AF_UNIX)}")
    return lines(row.rstrip() for row in rows)


def _devices(kernel: Kernel) -> str:
    network = kernel.network
    traffic = f"{network.carried_bytes:8} {network.carried_packets:7}" + " 0" * 6
    return lines([*_DEVICE_TITLES, f"{_NAME:>6}:{traffic} {traffic}"])


def network(kernel: Kernel) -> Tree:
    unix = {"unix": partial(_unix, kernel)}
    if kernel.options.net:
        names = ("dev", "if_inet6", "ipv6_route", "route")
        paths = (Path("/proc/net", name) for name in names)
        return {path.name: path.read_bytes for path in paths if path.exists()} | unix
    return {
        "dev": partial(_devices, kernel),
        "if_inet6": f"{1:032x} 01 80 10 80 {_NAME:>8}",
        "route": _ROUTE_TITLES.replace(" ", "\t"),
        "tcp": partial(_internet, kernel, AF_INET, "STREAM"),
        "tcp6": partial(_internet, kernel, AF_INET6, "STREAM"),
        "udp": partial(_internet, kernel, AF_INET, "DGRAM"),
        "udp6": partial(_internet, kernel, AF_INET6, "DGRAM"),
        **unix,
    }


LOOPBACK_DEVICE: Tree = {
    _NAME: {
        "addr_len": 6,
        "address": "00:00:00:00:00:00",
        "carrier": 1,
        "flags": "0x9",
        "ifindex": interfaces.LOOPBACK_INDEX,
        "mtu": interfaces.LOOPBACK_MTU,
        "operstate": "unknown",
        "tx_queue_len": interfaces.LOOPBACK_QUEUE,
        "type": interfaces.LOOPBACK_TYPE,
    }
}
