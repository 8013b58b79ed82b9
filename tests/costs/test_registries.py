"""Models, events and energy terms are each declared once."""

import ast
import subprocess
import sys
from pathlib import Path

import blockwatt
from blockwatt.base.events import EVENTS
from blockwatt.costs.devices.figures import PIPELINE_FIGURES
from blockwatt.costs.models import registry
from blockwatt.costs.models.terms import TERMS

PACKAGE = Path(blockwatt.__file__).parent


def model_names_in(source):
    """The lines that use a model's name as one. "category" is also a kind of table, a column and
    an XML element, so it counts only beside something that is called a model."""

    def named(node, names):
        return any(isinstance(n, ast.Constant) and n.value in names for n in ast.walk(node))

    return {
        node.lineno
        for node in ast.walk(ast.parse(source))
        if (isinstance(node, ast.Constant) and named(node, {*registry.MODELS} - {"category"}))
        or (
            isinstance(node, ast.Compare | ast.keyword | ast.Match)
            and named(node, {"category"})
            and "model" in ast.unparse(getattr(node, "subject", node)).lower()
        )
    }


def test_no_source_but_the_registry_names_a_model():
    wrong = ['m == "flat"', 'side.model in ("category",)', 'f(model="category")']
    assert model_names_in("\n".join([*wrong, 'by == "category"'])) == {1, 2, 3}
    folders = [PACKAGE / name for name in ("costs", "engine", "analysis", "tui")]
    paths = {path.resolve() for folder in (PACKAGE, *folders) for path in folder.rglob("*.py")}
    found = {
        (path.name, path.read_text().splitlines()[line - 1].strip())
        for path in paths - {Path(registry.__file__).resolve()}
        for line in model_names_in(path.read_text())
    }
    # A section of a device file.
    assert found == {("fixed.py", 'sections = frozenset({"flat", "memory"})')}


def test_checking_a_model_s_name_loads_no_numpy():
    code = f"import sys, {registry.__name__} as r; r.check_model('flat'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert registry.__name__ in loaded
    assert "numpy" not in loaded


def test_every_row_is_priced_by_a_figure_that_devices_have():
    keys = {event.penalty for event in EVENTS if not event.is_cache}
    assert keys | {term.key for term in TERMS.values()} <= PIPELINE_FIGURES.keys()
