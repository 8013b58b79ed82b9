"""Compares every instruction form under Blockwatt with a reference: python benchmarks/instructions

The reference is the host's processor for x86, and qemu-user 10 (`make roots`) for the rest.
Exits with 1 if any case differs. See docs/instructions.md.
"""

import argparse
import os
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
sys.path[:1] = [str(REPOSITORY / "benchmarks"), str(REPOSITORY / "tests")]


def parse(names):
    parser = argparse.ArgumentParser("benchmarks/instructions", description=__doc__)
    add = parser.add_argument
    add("isas", nargs="*", metavar="ISA", help=f"any of {', '.join(names)}; all by default")
    add("--forms", default="*", metavar="PATTERN", help="only these, such as 'shl*|shr*'")
    add("--family", default="*", metavar="PATTERN", help="only the forms of these modules")
    add("--cases", type=int, default=32, metavar="N", help="for each encoding (%(default)s)")
    add("--seed", type=int, default=0, metavar="N", help="decides the operands (%(default)s)")
    add("--examples", type=int, default=1, metavar="N", help="shown of each form (%(default)s)")
    add("--memory", action="store_true", help="show the memory that an example left alone, too")
    add("--seeded", action="store_true", help="run CI's sample, then take out each mend in turn")
    add("--list", action="store_true", help="list the forms and run nothing")
    options = parser.parse_args()
    if unknown := set(options.isas) - set(names):
        parser.error(f"unknown ISA {min(unknown)!r}; choose from {', '.join(names)}")
    if options.cases < 1 or options.seed < 0 or options.examples < 0:
        parser.error("--cases is at least 1, and --seed and --examples at least 0")
    return options


def main():
    from instructions import seeded
    from instructions.sweep import sweep
    from instructions.targets import all_targets, family_name, forms_of, matches

    targets = all_targets()
    options = parse(list(targets))
    rows, differs = [], False
    for target in (targets[name] for name in options.isas or targets):
        started = sum(os.times()[:4])
        families = [each for each in target.families if matches(family_name(each), options.family)]
        forms = [form for form in forms_of(target, families) if matches(form.name, options.forms)]
        if options.list:
            for form in forms:
                print(
                    f"{target.name} {form.name}: {len(form.encodings)} encodings"
                    + ", refused" * form.refused
                )
        elif forms:
            mends = seeded.mended_forms(target, families, forms) if options.seeded else {}
            whole = [(form, options.cases) for form in forms]
            chosen = seeded.sample(whole, mends, options.seed) if options.seeded else whole
            outcome = sweep(target, chosen, options.seed)
            for line in outcome.report(options.examples, options.memory):
                print(line, flush=True)
            for mend in seeded.unnoticed(outcome, mends, options.cases, options.seed):
                print(f"{target.name}: taking out {mend} changes nothing in the forms of MENDS")
                differs = True
            counts = (outcome.forms, outcome.encodings, outcome.cases)
            counts += (outcome.refused, len(outcome.wrong), sum(os.times()[:4]) - started)
            rows.append(f"| `{target.name}` | {' | '.join(f'{n:,.0f}' for n in counts)} |")
            differs |= bool(outcome.wrong)
    if options.list:
        return 0
    if not rows:
        return "no form matches; --list names them"
    print("| ISA | Forms | Encodings | Cases | Forms refused | Forms that differ | CPU seconds |")
    print("|---|--:|--:|--:|--:|--:|--:|", *rows, sep="\n")
    return int(differs)


if __name__ == "__main__":
    import pytest

    from instructions.machines import RunFailed

    try:
        sys.exit(main())
    except (RunFailed, pytest.skip.Exception) as error:
        sys.exit(f"instructions: {error}")
