"""What the benchmark runs. At scale 1 each long workload is 10^9 instructions or more."""

import random
from dataclasses import dataclass
from pathlib import Path

from support import ISAS, build, build_java, busybox_root, debian_root
from support.compile import cached

GUESTS = Path(__file__).resolve().with_name("guests")


@dataclass(frozen=True)
class Command:
    argv: list
    sysroot: Path | None = None


def busybox(isa, *arguments):
    return Command([busybox_root(isa) / "bin/busybox", *arguments], busybox_root(isa))


def debian(isa, program, *arguments):
    return Command([debian_root(isa) / "usr/bin" / program, *arguments], debian_root(isa))


def kernel(isa, name, size):
    flags = ["-O2", "-static", "-fcx-limited-range", "-lm"]
    # With x87 arithmetic the FFT would take qemu-user most of a minute.
    flags += ["-msse2", "-mfpmath=sse"] if isa == "i386" else []
    return Command([build(GUESTS / f"{name}.c", isa, flags), size])


def text(lines):
    """A file of lines of eight words, the common ones much commoner, as in prose."""

    def write(path):
        chance = random.Random(1)
        words = ["".join(chance.choices("etaoinshrdlu", k=2 + i % 8)) for i in range(20_000)]
        drawn = chance.choices(words, [1 / rank for rank in range(1, 20_001)], k=8 * lines)
        path.write_text("".join(" ".join(drawn[i : i + 8]) + "\n" for i in range(0, 8 * lines, 8)))

    return cached("text", ["words by Zipf's law", lines], write)


AWK = (
    "{ for (i = 1; i <= NF; i++) if (!seen[$i]++) kinds++; n += length($2) } END { print kinds, n }"
)
SQL = """
CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT, weight INTEGER);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
INSERT INTO t SELECT i, printf('name%d', i * 7919 % 10007), i * 31 % 1000 FROM n;
CREATE INDEX by_name ON t (name);
SELECT name, sum(weight) FROM t GROUP BY name ORDER BY 2 DESC, 1 LIMIT 3;
SELECT count(*) FROM t a JOIN t b ON b.id = a.weight WHERE b.name LIKE '%7%';
"""

#: name: (size at scale 1, the command for an ISA and a size)
LONG = {
    "gzip": (120_000, lambda isa, n: busybox(isa, "gzip", "-c", text(n))),
    "sort": (250_000, lambda isa, n: busybox(isa, "sort", text(n))),
    "awk": (25_000, lambda isa, n: busybox(isa, "awk", AWK, text(n))),
    "calls": (600, lambda isa, n: kernel(isa, "calls", n)),
    "fft": (1050, lambda isa, n: kernel(isa, "fft", n)),
    "sqlite3": (80_000, lambda isa, n: debian(isa, "sqlite3", "file.db", SQL.format(rows=n))),
    "xz": (20_000, lambda isa, n: debian(isa, "xz", "-T1", "-c", text(n))),
    "lua": (230, lambda isa, n: debian(isa, "lua5.4", GUESTS / "words.lua", n)),
    "python3": (250, lambda isa, n: debian(isa, "python3", GUESTS / "words.py", n)),
    "chase": (13_000_000, lambda isa, n: kernel(isa, "chase", n)),
}


def long_command(name, isa, scale):
    size, command = LONG[name]
    return command(isa, max(1, round(size * scale)))


def java_hello(isa):
    return debian(isa, "java", "-cp", build_java(GUESTS / "Hello.java"), "Hello")


def execs(isa):
    script = "for i in $(seq 200); do /bin/busybox true || exit; done; echo done"
    return busybox(isa, "sh", "-c", script)


#: name: (its ISAs, the command for one, its output where qemu-user cannot run it)
SHORT = {
    "trivial": (ISAS, lambda isa: busybox(isa, "echo", "hello"), None),
    "python3-start": (ISAS, lambda isa: debian(isa, "python3", "-c", "print('hello')"), None),
    "java-hello": (("arm", "aarch64"), java_hello, None),
    "allocate": (ISAS, lambda isa: kernel(isa, "allocate", 10_000_000), None),
    "200-execs": (ISAS, execs, b"done\n"),
}
