"""Folded stacks, as flamegraph.pl and inferno read them: `main;parse;read 1234`."""

import re
from collections.abc import Iterator

from blockwatt.analysis.exports.measures import measures_with
from blockwatt.analysis.exports.stacks import pruned, stacks, weights
from blockwatt.analysis.exports.subject import Subject
from blockwatt.base.text import printable

#: What would end a frame, begin a comment, be trimmed, or be read as one more weight.
_SYNTAX = re.compile(r";|^[# ]| (?=[\d.]*$)")


def write(subject: Subject) -> Iterator[str]:
    (tree, labels), metric = pruned(subject), subject.options.metric
    subject.notes.insert(0, f"The weights are {measures_with(metric)[metric].unit}.")
    frames = {function: _frame(label) for function, label in labels.items()}
    own = weights(tree, metric).tolist()
    for node, path in stacks(tree, frames):
        if own[node]:
            yield f"{';'.join(path)} {own[node]}\n"


def _frame(label: str) -> str:
    return _SYNTAX.sub(lambda found: f"\\x{ord(found[0]):02x}", printable(label))
