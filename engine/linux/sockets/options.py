"""The names of socket options, and the values that sockets between guests take for them.

Those of the socket level have no prefix here, and their numbers are the ABI's.
"""

import errno
from socket import IPPROTO_IP, IPPROTO_IPV6, IPPROTO_TCP, IPPROTO_UDP
from typing import NamedTuple

from blockwatt.engine.linux.abi.layouts import numbered
from blockwatt.engine.linux.common.errors import Unsupported, error

SOL_NETLINK = 270
MAX_INT = 2**31 - 1
#: Linux's net.core.wmem_default, which is also the most that a program may ask for.
BUFFER_BYTES = 212992
DEFAULT_HOPS = 64

_GROUPS = (
    "42 MCAST_JOIN_GROUP MCAST_BLOCK_SOURCE MCAST_UNBLOCK_SOURCE MCAST_LEAVE_GROUP "
    "MCAST_JOIN_SOURCE_GROUP MCAST_LEAVE_SOURCE_GROUP"
)
_LEVELS = {
    IPPROTO_IP: numbered(
        "1 TOS TTL HDRINCL OPTIONS ROUTER_ALERT RECVOPTS RETOPTS PKTINFO PKTOPTIONS MTU_DISCOVER "
        "RECVERR RECVTTL RECVTOS MTU FREEBIND 18 PASSSEC TRANSPARENT RECVORIGDSTADDR MINTTL "
        "NODEFRAG CHECKSUM BIND_ADDRESS_NO_PORT RECVFRAGSIZE 32 MULTICAST_IF MULTICAST_TTL "
        "MULTICAST_LOOP ADD_MEMBERSHIP DROP_MEMBERSHIP UNBLOCK_SOURCE BLOCK_SOURCE "
        "ADD_SOURCE_MEMBERSHIP DROP_SOURCE_MEMBERSHIP 49 MULTICAST_ALL UNICAST_IF " + _GROUPS,
        "IP_",
    ),
    IPPROTO_IPV6: numbered(
        "1 ADDRFORM 11 FLOWINFO 16 UNICAST_HOPS MULTICAST_IF MULTICAST_HOPS MULTICAST_LOOP "
        "JOIN_GROUP LEAVE_GROUP ROUTER_ALERT MTU_DISCOVER MTU RECVERR V6ONLY 29 MULTICAST_ALL "
        "33 FLOWINFO_SEND 49 RECVPKTINFO PKTINFO RECVHOPLIMIT HOPLIMIT RECVHOPOPTS HOPOPTS "
        "RTHDRDSTOPTS RECVRTHDR RTHDR RECVDSTOPTS DSTOPTS RECVPATHMTU PATHMTU DONTFRAG "
        "66 RECVTCLASS TCLASS 70 AUTOFLOWLABEL 72 ADDR_PREFERENCES MINHOPCOUNT RECVORIGDSTADDR "
        "TRANSPARENT UNICAST_IF RECVFRAGSIZE FREEBIND " + _GROUPS,
        "IPV6_",
    ),
    IPPROTO_TCP: numbered(
        "1 NODELAY MAXSEG CORK KEEPIDLE KEEPINTVL KEEPCNT SYNCNT LINGER2 DEFER_ACCEPT WINDOW_CLAMP "
        "INFO QUICKACK CONGESTION MD5SIG 16 THIN_LINEAR_TIMEOUTS THIN_DUPACK USER_TIMEOUT REPAIR "
        "23 FASTOPEN TIMESTAMP NOTSENT_LOWAT CC_INFO SAVE_SYN SAVED_SYN 30 FASTOPEN_CONNECT ULP "
        "36 INQ",
        "TCP_",
    ),
    IPPROTO_UDP: numbered("1 CORK 100 ENCAP NO_CHECK6_TX NO_CHECK6_RX SEGMENT GRO", "UDP_"),
    SOL_NETLINK: numbered(
        "1 ADD_MEMBERSHIP DROP_MEMBERSHIP PKTINFO BROADCAST_ERROR NO_ENOBUFS 8 LISTEN_ALL_NSID "
        "LIST_MEMBERSHIPS CAP_ACK EXT_ACK GET_STRICT_CHK",
        "NETLINK_",
    ),
}
#: Each protocol's options: the level and the number by the name, and the other way round.
NUMBERS = {name: (level, n) for level, names in _LEVELS.items() for name, n in names.items()}
NAMES = {numbers: name for name, numbers in NUMBERS.items()}


class Range(NamedTuple):
    default: int
    low: int = 0
    high: int = MAX_INT
    #: Whether -1 stands for the default.
    resets: bool = False


def _all(default: int, names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), default)


_ANY_NUMBER = Range(0, -MAX_INT - 1)
#: These are off or on. Sockets act on the first group. The others say what to do about a slow,
#: lossy or routed network, or about security labels, and so change nothing on a loopback.
_SWITCHES = {
    **_all(
        0,
        "REUSEADDR REUSEPORT BROADCAST OOBINLINE PASSCRED IP_PKTINFO IP_RECVERR IP_RECVTTL "
        "IP_RECVTOS IP_FREEBIND IP_RECVORIGDSTADDR IP_BIND_ADDRESS_NO_PORT IPV6_V6ONLY "
        "IPV6_RECVERR IPV6_RECVPKTINFO IPV6_RECVHOPLIMIT IPV6_RECVTCLASS IPV6_RECVORIGDSTADDR "
        "IPV6_FREEBIND TCP_CORK UDP_CORK UDP_GRO NETLINK_CAP_ACK",
    ),
    **_all(
        0,
        "DEBUG DONTROUTE KEEPALIVE NO_CHECK PASSSEC IP_PASSSEC IP_RECVOPTS IP_RETOPTS "
        "IPV6_DONTFRAG IPV6_FLOWINFO_SEND IPV6_RECVHOPOPTS IPV6_RECVRTHDR IPV6_RECVDSTOPTS "
        "IPV6_RECVPATHMTU TCP_NODELAY TCP_THIN_LINEAR_TIMEOUTS UDP_NO_CHECK6_TX UDP_NO_CHECK6_RX "
        "NETLINK_BROADCAST_ERROR NETLINK_NO_ENOBUFS NETLINK_EXT_ACK",
    ),
    **_all(
        1,
        "IP_MULTICAST_LOOP IP_MULTICAST_ALL IPV6_MULTICAST_LOOP IPV6_MULTICAST_ALL "
        "IPV6_AUTOFLOWLABEL TCP_QUICKACK",
    ),
}
#: Likewise, sockets act on the first group.
_RANGES = {
    "SNDBUF": Range(BUFFER_BYTES),
    "RCVBUF": Range(BUFFER_BYTES),
    "RCVLOWAT": Range(1),
    "IP_TOS": _ANY_NUMBER,
    "IP_TTL": Range(DEFAULT_HOPS, 1, 255, resets=True),
    "IPV6_TCLASS": Range(0, 0, 255, resets=True),
    "IPV6_UNICAST_HOPS": Range(DEFAULT_HOPS, 0, 255, resets=True),
    "TCP_DEFER_ACCEPT": _ANY_NUMBER,
    "TCP_MAXSEG": Range(0, 0, 32767),
    "UDP_SEGMENT": Range(0, 0, 65535),
} | {
    "PRIORITY": _ANY_NUMBER,
    "MARK": _ANY_NUMBER,
    "BUSY_POLL": Range(0),
    "BINDTOIFINDEX": Range(0, 0, 1),
    "IP_MTU_DISCOVER": Range(1, 0, 5),
    "IP_MULTICAST_TTL": Range(1, 0, 255, resets=True),
    "IPV6_MTU_DISCOVER": Range(1, 0, 5),
    "IPV6_MULTICAST_HOPS": Range(1, 0, 255, resets=True),
    "TCP_KEEPIDLE": Range(7200, 1, 32767),
    "TCP_KEEPINTVL": Range(75, 1, 32767),
    "TCP_KEEPCNT": Range(9, 1, 127),
    "TCP_SYNCNT": Range(6, 1, 127),
    "TCP_LINGER2": Range(60, -MAX_INT - 1),
    "TCP_USER_TIMEOUT": Range(0),
    "TCP_FASTOPEN": Range(0),
    "TCP_NOTSENT_LOWAT": _ANY_NUMBER,
}
#: What these would do is missing, so they can only be read, or set to what they are.
_FIXED = {
    **_all(
        0,
        "RXQ_OVFL WIFI_STATUS NOFCS LOCK_FILTER SELECT_ERR_QUEUE ZEROCOPY TIMESTAMPING "
        "TIMESTAMPING_NEW IP_TRANSPARENT IP_MINTTL IP_CHECKSUM IP_RECVFRAGSIZE IP_UNICAST_IF "
        "IPV6_FLOWINFO IPV6_MULTICAST_IF IPV6_MINHOPCOUNT IPV6_TRANSPARENT IPV6_UNICAST_IF "
        "IPV6_RECVFRAGSIZE TCP_WINDOW_CLAMP TCP_THIN_DUPACK TCP_REPAIR TCP_SAVE_SYN "
        "TCP_FASTOPEN_CONNECT TCP_INQ UDP_ENCAP NETLINK_PKTINFO NETLINK_GET_STRICT_CHK",
    ),
    "INCOMING_NAPI_ID": 0,
    **_all(-1, "PEEK_OFF INCOMING_CPU MAX_PACING_RATE"),
}
DEFAULTS = _SWITCHES | _FIXED | {name: limits.default for name, limits in _RANGES.items()}


def lacking(option: str) -> Unsupported:
    return Unsupported(option if option in NUMBERS else f"SO_{option}", errno.ENOPROTOOPT)


def number_in(option: str, value: bytes) -> int:
    if len(value) >= 4:
        return int.from_bytes(value[:4], "little", signed=True)
    # IPv4's own options may be given as one byte.
    if not option.startswith("IP_"):
        raise error(errno.EINVAL)
    return int.from_bytes(value[:1], "little")


def checked(option: str, number: int) -> int:
    """What an option that is one number becomes when it is set to `number`."""
    if option in _SWITCHES:
        return int(number != 0)
    if limits := _RANGES.get(option):
        if limits.resets and number == -1:
            return limits.default
        if not limits.low <= number <= limits.high:
            raise error(errno.EINVAL)
    elif _FIXED.get(option) != number:
        raise lacking(option)
    return number
