"""What tests share. See docs/development.md."""

from support.cli import BLOCKWATT, Recorded, blockwatt, blockwatt_json, record, record_with
from support.compile import FREESTANDING, build, build_go, build_java
from support.isas import ISAS, TOOLS
from support.needs import REPOSITORY, busybox_root, debian_root, native_busybox, tool
from support.qemu_user import oracle, qemu

__all__ = [
    "BLOCKWATT",
    "FREESTANDING",
    "ISAS",
    "REPOSITORY",
    "TOOLS",
    "Recorded",
    "blockwatt",
    "blockwatt_json",
    "build",
    "build_go",
    "build_java",
    "busybox_root",
    "debian_root",
    "native_busybox",
    "oracle",
    "qemu",
    "record",
    "record_with",
    "tool",
]
