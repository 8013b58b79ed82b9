"""The tools that go with each ISA."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tools:
    gcc: str
    qemu: str
    #: The qemu-user CPU with the features of the ISA's default device.
    cpu: str
    #: Debian's name for the ISA's library folder.
    triplet: str
    #: Go's name for the ISA.
    goarch: str


TOOLS = {
    "arm": Tools("arm-linux-gnueabihf-gcc", "qemu-arm", "cortex-a9", "arm-linux-gnueabihf", "arm"),
    "aarch64": Tools(
        "aarch64-linux-gnu-gcc", "qemu-aarch64", "cortex-a53", "aarch64-linux-gnu", "arm64"
    ),
    "mipsel": Tools("mipsel-linux-gnu-gcc", "qemu-mipsel", "24Kf", "mipsel-linux-gnu", "mipsle"),
    "i386": Tools("i686-linux-gnu-gcc", "qemu-i386", "n270", "i386-linux-gnu", "386"),
    # An Atom N270 with long mode: SSSE3 and MOVBE, no SSE4 and no AVX.
    "x86_64": Tools(
        "x86_64-linux-gnu-gcc",
        "qemu-x86_64",
        "n270,+lm,+syscall,+cx16",
        "x86_64-linux-gnu",
        "amd64",
    ),
}

ISAS = tuple(TOOLS)
