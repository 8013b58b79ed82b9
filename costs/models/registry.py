"""The models by name. Listing them loads neither NumPy nor the devices."""

from collections.abc import Iterable
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import fold
from blockwatt.costs.devices.keys import split_key

if TYPE_CHECKING:
    from blockwatt.costs.models.model import Model

_CLASSES = {
    "pipeline": "blockwatt.costs.models.pipeline.model:PipelineModel",
    "category": "blockwatt.costs.models.fixed:CategoryModel",
    "flat": "blockwatt.costs.models.fixed:FlatModel",
}
MODELS = tuple(_CLASSES)
DEFAULT_MODEL = "pipeline"
#: The one whose energy terms `calibrate` fits.
FITTED_MODEL = "pipeline"
#: For whoever needs a priced run but none of its prices.
QUICKEST_MODEL = "flat"


def check_model(name: str) -> str:
    if name not in MODELS:
        raise BlockwattError(f"unknown model {name!r}; choose one of {', '.join(MODELS)}")
    return name


def model_named(name: str) -> "Model":
    model: Model = resolve_name(_CLASSES[check_model(name)])(name)
    return model


def ignored_settings(model: str, settings: Iterable[str]) -> list[str]:
    """A note for each `--set` that the model does not read."""
    notes = []
    for key in dict.fromkeys(setting.rpartition("=")[0].strip() for setting in settings):
        folded = fold(split_key(key)[1].replace('"', ""))
        readers = [name for name in MODELS if model_named(name).reads(folded.partition(".")[0])]
        if readers and model not in readers:
            others = " or ".join(f"--model {reader}" for reader in readers)
            notes.append(f"The {model} model ignores --set {key}; it is for {others}.")
    return notes
