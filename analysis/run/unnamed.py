"""Says how to get names, where much of a run is generated code that has none."""

from posixpath import basename

import numpy as np

from blockwatt.analysis.run.code import NO_SYMBOL
from blockwatt.analysis.run.selection import Selection
from blockwatt.base import units

#: By the name of a runtime's file, up to its first dot: what makes it list its code.
_ADVICE = {
    **dict.fromkeys(
        ("node", "nodejs", "libnode"),
        "run Node with --perf-basic-prof, or --perf-prof for lines too",
    ),
    "libcoreclr": "run .NET with DOTNET_PerfMapEnabled=1 in its environment",
    "libjvm": "record it again",
}
_LEAST_SHARE = 0.05


def note(selection: Selection) -> list[str]:
    code = selection.facts.code
    runtimes = (basename(image).partition(".")[0] for image in code.images.values())
    advice = dict.fromkeys(_ADVICE[name] for name in runtimes if name in _ADVICE)
    if not advice:
        return []
    anonymous = [image.image_id for image in code.image_files.values() if not image.host_path]
    instructions = selection.block_counts * code.instructions
    unnamed = instructions[np.isin(code.image_id, anonymous) & (code.symbol_id == NO_SYMBOL)].sum()
    if unnamed <= _LEAST_SHARE * instructions.sum():
        return []
    return [
        f"{units.percent(unnamed / instructions.sum())} of the instructions are in generated code "
        f"that has no names. For those, {', and '.join(advice)}."
    ]
