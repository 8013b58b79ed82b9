"""Makes the Debian roots that tests and benchmarks use: python -m support.make_roots [ISA...]

With no ISA, it also unpacks qemu-user 10, and the sources from which benchmarks/accuracy builds
its guests.
"""

import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

from blockwatt.base.errors import BlockwattError
from blockwatt.engine import sysroot
from support import recent_qemu
from support.isas import ISAS
from support.needs import CACHE, REPOSITORY, ROOTS

PACKAGES = ["dash", "coreutils", "sqlite3", "openssl", "xz-utils", "zstd", "lua5.4", "python3"]
PACKAGES += ["musl", "musl-dev"]
ON_ARM = ["openjdk-17-jre-headless", "libpython3.11-testsuite"]
EXTRA_PACKAGES = {"arm": ON_ARM, "aarch64": ON_ARM}


def make(isa):
    contents = {f"{isa}-busybox": ["busybox-static"], isa: PACKAGES + EXTRA_PACKAGES.get(isa, [])}
    for name, packages in contents.items():
        # A root appears only when it is whole, since tests take its presence for that.
        root = ROOTS / name
        draft = root if root.exists() else ROOTS / f"{name}.partial"
        held = sysroot.unpack(isa, draft, packages, cache=CACHE / "apt")
        draft.rename(root)
        print(f"{root}: {len(held)} packages", flush=True)


if __name__ == "__main__":
    try:
        with ProcessPoolExecutor(2) as pool:
            list(pool.map(make, [sysroot.parse_isa(name) for name in sys.argv[1:]] or ISAS))
        if not sys.argv[1:]:
            recent_qemu.fetch()
    except BlockwattError as error:
        sys.exit(f"make_roots: {error}")
    if not sys.argv[1:]:
        sys.exit(subprocess.call([sys.executable, REPOSITORY / "benchmarks/accuracy", "--fetch"]))
