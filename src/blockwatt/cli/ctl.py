"""`blockwatt ctl`: steer a live run."""

import argparse
from typing import get_args

from blockwatt.engine.live.client import Action
from blockwatt.engine.live.source import open_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="the file of a live run")
    parser.add_argument("action", choices=get_args(Action), help="returns once it has taken effect")


def run(args: argparse.Namespace) -> int:
    with open_source(args.run) as source:
        source.control(args.action)
    return 0
