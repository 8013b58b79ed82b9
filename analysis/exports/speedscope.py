"""speedscope's own format, with a sampled profile for each metric."""

import json
from collections.abc import Iterator

from blockwatt.analysis.exports.measures import PEAK, measures_with
from blockwatt.analysis.exports.stacks import NO_FUNCTION, pruned, stacks, weights
from blockwatt.analysis.exports.subject import Subject

#: The value by which speedscope knows its format. It is never fetched.
_SCHEMA = "https://www.speedscope.app/file-format-schema.json"


def write(subject: Subject) -> Iterator[str]:
    tree, labels = pruned(subject)
    measures = measures_with(subject.options.metric)
    images = dict(enumerate(subject.graph.image_names)) | {NO_FUNCTION: ""}
    numbers = {function: str(number) for number, function in enumerate(labels)}
    ran = (tree.self_costs.instructions > 0) | (tree.self_costs.cycles > 0)
    paths = {node: ",".join(path) for node, path in stacks(tree, numbers) if ran[node]}
    sources = {f: {"file": file, "line": line} for f, (file, line) in subject.graph.sources.items()}
    frames = [{"name": name, "file": images[f], **sources.get(f, {})} for f, name in labels.items()]
    head = {
        "$schema": _SCHEMA,
        "name": f"{subject.command} ({subject.pricing})",
        "exporter": subject.creator,
        "activeProfileIndex": list(measures).index(subject.options.metric),
        "shared": {"frames": frames},
    }
    yield f'{_open(head)},\n"profiles": ['
    for number, (metric, measure) in enumerate(measures.items()):
        own = weights(tree, metric)[list(paths)].tolist()
        profile = {
            "type": "sampled",
            "name": measure.name + ("" if measure.scale == 1 else f" in {measure.unit}"),
            "unit": measure.unit if metric in ("seconds", PEAK) else "none",
            "startValue": 0,
            "endValue": sum(own),
            "weights": own,
        }
        yield f'{"," if number else ""}\n{_open(profile)},\n"samples": ['
        yield from (f"{',' if i else ''}[{path}]" for i, path in enumerate(paths.values()))
        yield "]}"
    yield "]}\n"


def _open(members: object) -> str:
    """A JSON object that more members may follow."""
    return json.dumps(members)[:-1]
