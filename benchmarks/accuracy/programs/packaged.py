"""Programs that are run as their distributor built them."""

import build
import numpy as np
import runs

from blockwatt.engine import sysroot
from programs.recording import Workload, numbers, phase_at, record, timeline, whole

#: The last Debian with p7zip 16.02 and OpenSSL 1.1.1.
_BULLSEYE = ["deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
             "http://deb.debian.org/debian bullseye main"]  # fmt: skip
#: Instructions in a second of the guest's clock.
SEVENZIP_RATE, _OPENSSL_RATE = 10**9, 2 * 10**7
_COREMARK_ITERATIONS = 150
#: By ISA, a device with the AES instructions and one without.
_DEVICES = {
    "arm": ("cortex-a53", "cortex-a15"),
    "aarch64": ("cortex-a53", "raspberry-pi-4"),
    "i386": ("atom-silvermont", "atom-bonnell"),
    "x86_64": ("atom-silvermont", "atom-bonnell"),
}


def coremark(isa, case, options):
    if options.coremark is None:
        return None
    path, root = options.work / "coremark.duckdb", options.coremark
    arguments = f"0x0 0x0 0x66 {_COREMARK_ITERATIONS} 7 1 2000".split()
    record(path, [root / "usr/bin/coremark", *arguments], sysroot=root)
    return whole(path, _COREMARK_ITERATIONS)


def recorded_sevenzip(isa, work, board=None, threads=1, length=200):
    """The run's path, and the rating of each phase. `length` is the benchmark's own measure."""
    root = work / f"7zip-{isa}"
    path = work / (f"7zip-{board}-{threads}.duckdb" if board else f"7zip-{isa}.duckdb")
    if not path.exists():
        sysroot.unpack(isa, root, ["p7zip"], cache=work / "apt", sources=_BULLSEYE)
        build.library(isa, "slow_start.c", root / "usr/lib/slow_start.so")
    command = ["/usr/lib/p7zip/7zr", "b", f"-mmt{threads}", "-md22", "-mfreq=1", f"-mtime={length}"]
    options = {"sysroot": root, "device": board, "env": {"LD_PRELOAD": "/usr/lib/slow_start.so"}}
    text = record(path, command, clock_rate=SEVENZIP_RATE, cache="sampled", **options)
    # Speed, usage, rating for each 100% of usage, and rating; then the same for decompression.
    found = numbers(r"(?m)^22:(.*)", text)
    return path, {"compress": found[3], "decompress": found[7]}


def sevenzip(isa, case, options):
    """The guest's clock counts instructions, so its rating gives the instructions in a unit."""
    path, ratings = recorded_sevenzip(isa, options.work)
    epochs, blocks, counts = rows = timeline(path)
    order = np.unique(epochs)
    # The program has no symbols, but it decompresses last.
    phase = phase_at(order[-3], *rows)
    if case == "compress":
        phase = phase_at(order[np.searchsorted(order, phase[0]) - 4], *rows)
    chosen = np.isin(epochs, phase)
    with runs.facts_of(path) as facts:
        lengths = np.bincount(facts.mix.block_index, minlength=facts.mix.block_count)
    units = lengths[blocks[chosen]] @ counts[chosen] * ratings[case] / SEVENZIP_RATE
    return Workload(path, blocks[chosen], counts[chosen] / units)


def openssl(isa, case, options):
    version, size, *lacks_aes = case.split(", ")
    size, work = int(size.split()[0]), options.work
    root = work / f"openssl-{version}-{isa}"
    path = work / f"openssl-{version}-{isa}-{size}{'-plain' * len(lacks_aes)}.duckdb".replace(
        ".", "", 1
    )
    if not (root / "usr/bin/openssl").exists():
        sources = _BULLSEYE if version == "1.1" else ()
        sysroot.unpack(isa, root, ["openssl"], cache=work / "apt", sources=sources)
    command = f"/usr/bin/openssl speed -elapsed -seconds 1 -bytes {size} -evp aes-256-cbc".split()
    device = _DEVICES[isa][len(lacks_aes)]
    text = record(path, command, sysroot=root, clock_rate=_OPENSSL_RATE, device=device, cpus=1)
    (calls,) = numbers(r"blocks: (\d+)", text)
    epochs, blocks, counts = rows = timeline(path)
    order = np.unique(epochs)
    chosen = np.isin(epochs, phase_at(order[len(order) * 3 // 4], *rows))
    hottest = blocks == np.bincount(blocks[chosen], counts[chosen]).argmax()
    timed = calls * counts[chosen & hottest].sum() / counts[hottest].sum()
    return Workload(path, blocks[chosen], counts[chosen] / (timed * size))
