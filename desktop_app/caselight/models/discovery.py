"""Finding the installed models and the user's own. One that fails takes nothing else down."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from caselight.models.contract import Card, Input, Provenance, RiskModel
from caselight.models.saved import FittedModel, not_a_model, read_saved, write_model
from caselight.models.training import Trainable
from caselight.runtime.errors import InputError
from caselight.runtime.files import own_folder

GROUP = "caselight.models"
MODEL_FILE = "model.json"


@dataclass(frozen=True, slots=True)
class PluginFailure:
    name: str
    reason: str


@dataclass(frozen=True, slots=True)
class Catalogue:
    models: tuple[RiskModel, ...]
    failures: tuple[PluginFailure, ...]
    trainables: Mapping[str, Trainable] = field(default_factory=dict)


@cache
def catalogue() -> Catalogue:
    """Each entry point names a function that returns its models. The user's files follow."""
    offers: dict[str, RiskModel | Trainable] = {}
    failures = []
    # The bundled plugins come first, so that no other can take their IDs.
    for entry in sorted(entry_points(group=GROUP), key=lambda e: (not _is_bundled(e), e.name)):
        try:
            offered = _checked(entry.load()())
            if taken := offered.keys() & offers.keys():
                raise ValueError(f"the ID {min(taken)} is taken")
        except (Exception, SystemExit) as error:
            logging.getLogger(__name__).debug("Plugin %s failed", entry.name, exc_info=True)
            failures.append(PluginFailure(entry.name, f"{type(error).__name__}: {error}"))
        else:
            offers |= offered
    trainables = {name: each for name, each in offers.items() if isinstance(each, Trainable)}
    models = {name: each for name, each in offers.items() if isinstance(each, RiskModel)}
    for path in sorted(own_folder("data", "models").glob("*.json")):
        try:
            model = _restored(path, trainables)
        except InputError as error:
            failures.append(PluginFailure(path.name, str(error)))
        else:
            models[model.id] = model
    return Catalogue(tuple(models.values()), tuple(failures), trainables)


def find_model(name: str) -> RiskModel:
    """By its ID, or by the path of its file."""
    models = {model.id: model for model in catalogue().models}
    if name in models:
        return models[name]
    if name in catalogue().trainables:
        raise InputError(f"{name} is a kind of model. Make one with `caselight fit` or `define`.")
    if Path(name).suffix or len(Path(name).parts) > 1 or Path(name).is_dir():
        return read_model(Path(name))
    raise InputError(f"There is no model {name!r}. The models are: {', '.join(models)}.")


def find_trainable(name: str) -> Trainable:
    trainables = catalogue().trainables
    if name not in trainables:
        raise InputError(f"{name!r} is not a model that can be fitted: {', '.join(trainables)}.")
    return trainables[name]


def read_model(path: Path) -> FittedModel:
    """From a model file, or from the folder that a fit wrote."""
    return _restored(path / MODEL_FILE if path.is_dir() else path, catalogue().trainables)


def add_model(model: RiskModel) -> None:
    """Keep a copy, so that it is scored for every case from now on."""
    if not isinstance(model, FittedModel) or any(m.id == model.id for m in catalogue().models):
        raise InputError(f"{model.card.title} is already installed.")
    write_model(model.saved, _own_path(model))
    catalogue.cache_clear()


def remove_model(model: RiskModel) -> None:
    if not is_own(model):
        raise InputError(f"{model.card.title} is not one of the models that you added.")
    _own_path(model).unlink()
    catalogue.cache_clear()


def is_own(model: RiskModel) -> bool:
    return isinstance(model, FittedModel) and _own_path(model).is_file()


def _own_path(model: RiskModel) -> Path:
    return own_folder("data", "models") / f"{model.id}.json"


def _is_bundled(entry: EntryPoint) -> bool:
    return entry.dist is not None and entry.dist.name == "caselight"


def _checked(offered: Iterable[RiskModel | Trainable]) -> dict[str, RiskModel | Trainable]:
    """Whatever the panel reads of a model before scoring it is read here first."""
    by_id = {each.id: each for each in offered}
    for name, each in by_id.items():
        if isinstance(each, RiskModel):
            has_card = isinstance(each.card, Card) and isinstance(each.card.provenance, Provenance)
            if not has_card or not all(isinstance(entry, Input) for entry in each.inputs):
                raise TypeError(f"{name} needs a Card with a Provenance, and a tuple of Input")
        elif not isinstance(each, Trainable):
            raise TypeError(f"{name} is neither a RiskModel nor a Trainable")
    return by_id


def _restored(path: Path, trainables: Mapping[str, Trainable]) -> FittedModel:
    saved = read_saved(path)
    if saved.kind not in trainables:
        raise InputError(f"{path} needs the plugin for {saved.kind!r}, which is not installed.")
    try:
        return trainables[saved.kind].restore(saved)
    except Exception as error:
        raise not_a_model(path, error) from error
