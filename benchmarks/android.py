"""Checks Blockwatt on your own Android trees for ARM, against qemu-user and the runtimes' logs.

    python benchmarks/android.py [--dalvik TREE] [--art TREE] [--check fft|collections]

It fails if the instructions of a Java FFT (the difference of two sizes) are over 3% from
qemu-user's, or if the collections counted are not those that the runtime logs.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import blockwatt
from blockwatt.engine.linux.android.properties import property_area
from blockwatt.engine.linux.files.android_tree import DATA_FOLDER, find_tree
from blockwatt.sample_runs import STUDIES

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.qemu_user import plugin, split_report

JAR = STUDIES / "workloads.jar"
MAIN = [f"-Dnative={STUDIES}/native/android-arm", "-cp", str(JAR), "Main"]
SIZES = (10, 50)
LINKS = ["link", "30000", "3000", "200", "1", "1"]
COLLECTORS = ["dvmCollectGarbageInternal", "art::gc::Heap::CollectGarbageInternal"]
#: Only qemu-user needs this: it has neither ashmem nor a log.
ASHMEM = """
long syscall(long, ...);
int ashmem_create_region(const char *name, unsigned size)
{
    int memfd_create = 385, ftruncate = 93, fd = syscall(memfd_create, "ashmem", 0);
    return syscall(ftruncate, fd, size) ? -1 : fd;
}
int ashmem_set_prot_region(int fd, int prot) { return 0; }
unsigned strlen(const char *);
int __android_log_write(int priority, const char *tag, const char *text)
{
    int write = 4;
    syscall(write, 2, text, strlen(text));
    return syscall(write, 2, "\\n", 1);
}
"""


def recorded(folder, tree, arguments, **options):
    """The run, and its log."""
    with open(folder / "log", "w+") as log:
        run = blockwatt.record(
            ["dalvikvm", *arguments],
            folder / "run.duckdb",
            force=True,
            sysroot=tree,
            cache="off",
            stdout=log,
            stderr=log,
            **options,
        )
        log.seek(0)
        if run.exit_status:
            sys.exit(log.read())
        return run, log.read()


def under_qemu(folder, tree, arguments):
    """It follows no exec, so it is given the files that were compiled in the last recording."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "blockwatt/android")
    compiled = cache.glob(f"*/run-*/dalvik-cache/**/{'@'.join(JAR.parts[1:])}@classes.dex")
    latest = max(compiled, key=lambda path: path.stat().st_mtime)
    data = next(path.parent for path in latest.parents if path.name == "dalvik-cache")
    gcc = ["arm-linux-gnueabihf-gcc", "-shared", "-fPIC", "-nostdlib", "-Wl,--hash-style=sysv"]
    (folder / "libc.c").write_text("")
    (folder / "ashmem.c").write_text(ASHMEM)
    subprocess.run([*gcc, "libc.c", "-Wl,-soname,libc.so", "-o", "libc"], cwd=folder, check=True)
    linked = ["ashmem.c", "-Wl,--no-as-needed", "./libc", "-o", "ashmem.so"]
    subprocess.run([*gcc, *linked], cwd=folder, check=True)
    android = find_tree(tree)
    variables = android.environment([])
    variables["LD_PRELOAD"] = f"{variables.get('LD_PRELOAD', '')} {folder}/ashmem.so".strip()
    launcher = "dalvikvm32" if android.has("bin/dalvikvm32") else "dalvikvm"
    shutil.copyfile(f"{android.system}/bin/{launcher}", folder / launcher)
    (folder / launcher).chmod(0o755)
    root = folder / "root"
    if not root.exists():
        (root / "dev").mkdir(parents=True)
        (root / "system").symlink_to(android.system)
        (root / "dev/__properties__").write_bytes(property_area({}))
        (root / "dev/__properties__").chmod(0o444)
    shutil.copytree(data, root / DATA_FOLDER, dirs_exist_ok=True)
    # On a crash, bionic would look for debuggerd's socket.
    command = ["unshare", "--net", "--map-root-user", "qemu-arm", "-cpu", "cortex-a15"]
    command += ["-L", root, "-plugin", plugin()]
    command += [word for pair in variables.items() for word in ("-E", "{}={}".format(*pair))]
    done = subprocess.run(
        [*command, folder / launcher, *arguments], capture_output=True, cwd=folder
    )
    if b"result" not in done.stdout:
        sys.exit(f"under qemu-user: status {done.returncode}, {done.stderr[-2000:]!r}")
    return split_report(done.stderr)[0]


def fft(folder, name, tree):
    agreed = True
    # Unless Dalvik waits for its JIT, its traces depend on the timing of its threads.
    for flags in (["-Xjitblocking"], ["-Xint:fast"]) if name == "Dalvik" else ([],):
        ours, theirs = [], []
        for size in SIZES:
            arguments = [*flags, *MAIN, "fft", str(size)]
            with recorded(folder, tree, arguments, calls=False, tracing=False)[0] as run:
                ours.append(run.report().totals["instructions"])
            theirs.append(under_qemu(folder, tree, arguments))
        here, there = ours[1] - ours[0], theirs[1] - theirs[0]
        print(name, *flags, f"FFT: {here:,} against {there:,}, {here / there - 1:+.3%}", flush=True)
        agreed &= abs(here / there - 1) <= 0.03
    return agreed


def collections(folder, name, tree):
    if name == "Dalvik":
        # Some builds log collections only with this property.
        tree = shutil.copytree(find_tree(tree).system, folder / "tree/system", symlinks=True)
        with open(tree / "build.prop", "a") as properties:
            properties.write("\ndalvik.vm.debug.alloc=1\n")
        recorded(folder, tree, [*MAIN, "fft", "0"], calls=False, tracing=False)[0].close()
    # Otherwise ART logs only its long collections; its summary has them all.
    forms = [[f"-Xgc:{gc}", "-XX:DumpGCPerformanceOnShutdown"] for gc in ("CMS", "SS")]
    agreed = True
    for flags in [[]] if name == "Dalvik" else forms:
        # The workload switches tracing off before the VM has made its last collection.
        arguments = [*flags, "-Xmx16m", *MAIN, *LINKS]
        run, log = recorded(folder, tree, arguments, trace_from=COLLECTORS)
        with run:
            ours = {row["name"]: row["count"] for row in run.report("span").rows}["collection"]
        theirs = len(re.findall(r"GC_\w+ freed", log))
        theirs += sum(map(int, re.findall(r"Start Dumping histograms for (\d+) iterations", log)))
        print(name, *flags[:1], f"collections: {ours} against {theirs} in its log", flush=True)
        agreed &= ours == theirs
    return agreed


def main():
    checks = {"fft": fft, "collections": collections}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dalvik", metavar="TREE")
    parser.add_argument("--art", metavar="TREE")
    parser.add_argument("--check", choices=checks, help="one alone")
    args = parser.parse_args()
    trees = {name: tree for name, tree in (("Dalvik", args.dalvik), ("ART", args.art)) if tree}
    if not trees or not all(map(find_tree, trees.values())):
        parser.error("name an Android tree with --dalvik or --art")
    results = []
    for name, tree in trees.items():
        for check in [checks[args.check]] if args.check else checks.values():
            with tempfile.TemporaryDirectory() as folder:
                results.append(check(Path(folder), name, tree))
    if not all(results):
        sys.exit("some figures disagree")


if __name__ == "__main__":
    main()
