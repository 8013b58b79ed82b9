"""How far short windows, spans and threads are from their figures in a whole, exact run."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import ISAS
from support.requests import MARKS, compared

#: A kind of request, a kind of other work, and its length: see guests/requests.c.
SHAPES = ["121", "2q1", "2w1", "3b1", "m21", "w21", "bq2", "bb1", "c21", "ss1"]


def worst(requests):
    one = max(requests, key=lambda request: abs(request.change))
    return f"{one.change:>+9.1%} ±{one.error:<5.1%}"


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
    guest = args.lead, args.count, args.shape
    for isa in args.isa:
        with tempfile.TemporaryDirectory() as folder:
            for marks in args.marks:
                found = compared(Path(folder), isa, marks, *guest, args.device or [None])
                print(f"{f'{isa} {marks}':<16}", *(f"{one or 'default':>16}" for one in found))
                for at, shape in enumerate(args.shape):
                    some = slice(at * args.count, (at + 1) * args.count)
                    print(f"{shape:<16}", *(worst(each[some]) for each in found.values()))


if __name__ == "__main__":
    main()
