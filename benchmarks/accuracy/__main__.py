"""Scores the models against the real chips' figures in measured/: python benchmarks/accuracy

Needs Debian's cross compilers, perl, m4 and llvm-mca, and downloads Debian packages.
Exits with 1 if a target of docs/accuracy.md is missed.
"""

import argparse
import importlib
import re
import sys
from pathlib import Path

import build
import devices
from common import CACHE, REPOSITORY

#: Each has `score(options) -> Outcome`, and may have `add_options(parser)` and `fetch()`.
SUBJECTS = {
    path.stem: importlib.import_module(f"subjects.{path.stem}")
    for path in sorted(Path(__file__).with_name("subjects").glob("*.py"))
}


def write(tables):
    """Replace each table in the docs, between the comments that name it."""
    for page in (REPOSITORY / "docs").glob("*.md"):
        text = page.read_text()
        for name, content in tables.items():
            text = re.sub(f"(?s)(<!-- {name} -->).*?(<!-- end -->)", rf"\1\n{content}\n\2", text)
        page.write_text(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("subjects", nargs="*", metavar="SUBJECT", help=f"{', '.join(SUBJECTS)}; by default all")
    add("--work", type=Path, default=CACHE / "builds/accuracy", help="keeps the runs")
    add("--coremark", type=Path, metavar="DIR", help="freqbench's root, with usr/bin/coremark")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--write", action="store_true", help="update the tables and the plot in docs/")
    add("--sample", type=int, metavar="SEED", help="only a few quick rows, drawn at random")
    add("--fetch", action="store_true", help="only download what --sample needs")
    for subject in SUBJECTS.values():
        if hasattr(subject, "add_options"):
            subject.add_options(parser)
    options = parser.parse_args()
    if unknown := set(options.subjects) - set(SUBJECTS):
        parser.error(f"no subject is called {min(unknown)}; there are {', '.join(SUBJECTS)}")
    if options.fetch:
        print(*map(build.source, ("openssl", "gmp")), sep="\n")
        for subject in SUBJECTS.values():
            if hasattr(subject, "fetch"):
                print(subject.fetch())
        return 0
    options.work = options.work.resolve()
    options.work.mkdir(parents=True, exist_ok=True)
    names = options.subjects or list(SUBJECTS)
    outcomes = [SUBJECTS[name].score(options) for name in names]
    tables = {name: text for outcome in outcomes for name, text in outcome.tables.items()}
    if options.sample is None and {"routines", "programs"} <= set(names):
        found = devices.held_out([pair for outcome in outcomes for pair in outcome.held_out])
        tables["devices"] = devices.table_of(found)
        if options.write:
            devices.write(found)
    print(*tables.values(), sep="\n\n")
    if options.write:
        write(tables)
    return int(not all(outcome.meets_target for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
