"""The Debian packages that tests can do without. As a script, it prints those that are missing."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

_CROSS = {
    "arm-linux-gnueabihf": "armhf",
    "aarch64-linux-gnu": "arm64",
    "mipsel-linux-gnu": "mipsel",
    "i686-linux-gnu": "i386",
}
_BINUTILS = ("nm", "objcopy", "objdump", "readelf", "strip", "addr2line", "c++filt")

#: What makes each program work, or provides each file.
PACKAGES = {
    **{f"qemu-{isa}": "qemu-user" for isa in ("arm", "aarch64", "mipsel", "i386", "x86_64")},
    **dict.fromkeys(("java", "javac"), "openjdk-17-jdk-headless"),
    **dict.fromkeys(("valgrind", "callgrind_annotate"), "valgrind"),
    **dict.fromkeys(("apt-get", "apt-config"), "apt"),
    **{name: name for name in ("bash", "dash", "m4", "npm", "perl", "rustc", "tmux")},
    "dot": "graphviz",
    "dpkg-deb": "dpkg",
    "go": "golang-go",
    "llvm-addr2line-14": "llvm-14",
    "/usr/lib/x86_64-linux-gnu/libsqlite3.a": "libsqlite3-dev",
    "/usr/lib/x86_64-linux-gnu/libjemalloc.so": "libjemalloc-dev",
    "/usr/include/jemalloc/jemalloc.h": "libjemalloc-dev",
    "/usr/lib/x86_64-linux-gnu/libmimalloc.so": "libmimalloc-dev",
    "/usr/include/mimalloc.h": "libmimalloc-dev",
    "/usr/lib/x86_64-linux-gnu/libtcmalloc_minimal.so.4": "libtcmalloc-minimal4",
    "/usr/lib/x86_64-linux-gnu/libz.a": "zlib1g-dev",
    "/usr/share/android-framework-res/framework-res.apk": "android-framework-res",
}
for prefix in ("", "x86_64-linux-gnu-"):
    PACKAGES |= {f"{prefix}gcc": "gcc libc6-dev", f"{prefix}g++": "g++"}
    PACKAGES |= {prefix + name: "binutils" for name in _BINUTILS}
for triplet, architecture in _CROSS.items():
    PACKAGES[f"{triplet}-gcc"] = f"gcc-{triplet} libc6-dev-{architecture}-cross"
    PACKAGES[f"{triplet}-g++"] = f"g++-{triplet}"
    PACKAGES |= {f"{triplet}-{name}": f"binutils-{triplet}" for name in _BINUTILS}


@functools.cache
def find(name):
    """The path of a program or file, or None unless it is there and works."""
    if name.startswith("/"):
        return name if Path(name).exists() else None
    path = shutil.which(name)
    return path if path and _works(name, path) else None


def _works(name, path):
    """Debian installs a compiler without its C library, and an older JDK has the same names."""
    with tempfile.TemporaryDirectory() as folder:
        if name.endswith(("gcc", "g++")):
            source = Path(folder, "probe.c")
            source.write_text("#include <errno.h>\nint main() { return errno; }\n")
            arguments = [source, "-o", f"{folder}/probe"]
        elif name == "javac":
            arguments = ["--release", "17", "--version"]
        else:
            return True
        return not subprocess.run([path, *arguments], capture_output=True, check=False).returncode


def missing_packages():
    return sorted({p for name in PACKAGES if not find(name) for p in PACKAGES[name].split()})


if __name__ == "__main__":
    print(*missing_packages())
