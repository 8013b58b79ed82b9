"""Fetches qemu-user 10, the reference of the instruction sweep.

Debian 12's own shares many faults with Unicorn. Debian 13's is statically linked, so it runs here.
"""

import platform
import shutil
import subprocess
import tempfile

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.sysroot import apt, parse_isa
from support.needs import CACHE, RECENT_QEMU

_RELEASE = "trixie"
_PROGRAMS = ("qemu-aarch64", "qemu-arm", "qemu-mipsel")


def _mirror():
    """The one from which this machine takes Debian's own packages."""
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    if not mirrors:
        raise BlockwattError("apt knows no Debian mirror; run `apt-get update` on Debian")
    return mirrors[0]


def fetch():
    if RECENT_QEMU.is_dir():
        return
    sources = [f"deb {_mirror()} {_RELEASE} main"]
    with apt.opened(parse_isa(platform.machine()), CACHE / f"apt-{_RELEASE}", sources) as packages:
        deb = packages.find("qemu-user", "1:10.*")
    if not deb:
        raise BlockwattError(f"apt found no qemu-user 10 in `{sources[0]}`")
    with tempfile.TemporaryDirectory(dir=CACHE) as unpacked:
        subprocess.run(["dpkg-deb", "--extract", deb, unpacked], check=True)
        # The folder appears only when it is whole.
        draft = RECENT_QEMU.with_suffix(".partial")
        draft.mkdir(exist_ok=True)
        for name in _PROGRAMS:
            shutil.move(f"{unpacked}/usr/bin/{name}", draft / name)
        draft.rename(RECENT_QEMU)
    print(f"{RECENT_QEMU}: from {deb.name}")
