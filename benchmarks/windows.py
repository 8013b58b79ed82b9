"""How far short windows, spans and threads are from their figures in a whole, exact run."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import ISAS
from support.requests import MARKS, compared

#: Each kind of request after each of several kinds of other work: see guests/requests.c.
SHAPES = [f"{request}{other}2" for request in "123mwbc" for other in "q2b"] + ["2m2", "3w2", "ss2"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--isa", nargs="+", choices=ISAS, default=ISAS)
    parser.add_argument("--marks", nargs="+", choices=MARKS, default=MARKS)
    parser.add_argument("--shape", nargs="+", default=SHAPES)
    parser.add_argument("--device", nargs="+", help="in place of the recording's own")
    parser.add_argument("--count", type=int, default=10, help="requests of each shape")
    parser.add_argument("--lead", type=int, default=20, help="million instructions before them")
    args = parser.parse_args()
    print("The worst change in cycles, and the error that was stated there.")
    for isa in args.isa:
        for marks in args.marks:
            with tempfile.TemporaryDirectory() as folder:
                guest = args.lead, args.count, args.shape
                found = compared(Path(folder), isa, marks, *guest, args.device or [None])
            print(f"{f'{isa} {marks}':<16}", *(f"{device or 'default':>16}" for device in found))
            for at, shape in enumerate(args.shape):
                some = slice(at * args.count, (at + 1) * args.count)
                worst = (
                    max(each[some], key=lambda one: abs(one.change)) for each in found.values()
                )
                print(f"{shape:<16}", *(f"{one.change:>+9.1%} ±{one.error:<5.1%}" for one in worst))


if __name__ == "__main__":
    main()
