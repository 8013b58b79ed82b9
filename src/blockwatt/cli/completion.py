"""`blockwatt --completion SHELL`: a script that completes verbs, options, devices and files."""

import argparse
import importlib
from collections.abc import Mapping

import shtab

from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices.bundled import board_names, bundled_names


def script(shell: str, verbs: Mapping[str, str]) -> str:
    if shell not in shtab.SUPPORTED_SHELLS:
        raise BlockwattError(
            f"name a shell after --completion: {', '.join(shtab.SUPPORTED_SHELLS)}"
        )
    parser = argparse.ArgumentParser(prog="blockwatt")
    choices = parser.add_subparsers()
    for verb, summary in verbs.items():
        one = choices.add_parser(verb, help=summary)
        importlib.import_module(f"blockwatt.cli.{verb}").add_arguments(one)
        for action in one._actions:
            if "--device" in action.option_strings:
                action.choices = [*board_names(), *bundled_names()]
            elif action.nargs != 0 and not action.choices:
                vars(action)["complete"] = shtab.FILE
    return str(shtab.complete(parser, shell))
