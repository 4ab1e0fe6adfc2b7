"""Finding the installed models. A plugin that fails takes nothing else down."""

import logging
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points

from caselight.models.contract import RiskModel
from caselight.runtime.errors import InputError

GROUP = "caselight.models"


@dataclass(frozen=True, slots=True)
class PluginFailure:
    name: str
    reason: str


@dataclass(frozen=True, slots=True)
class Catalogue:
    models: tuple[RiskModel, ...]
    failures: tuple[PluginFailure, ...]


@cache
def catalogue() -> Catalogue:
    """Each entry point names a function that returns its models."""
    models: dict[str, RiskModel] = {}
    failures = []
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        try:
            offered = {model.id: model for model in entry.load()()}
            if taken := offered.keys() & models.keys():
                raise ValueError(f"the ID {min(taken)} is taken")
        except Exception as error:
            logging.getLogger(__name__).debug("Plugin %s failed", entry.name, exc_info=True)
            failures.append(PluginFailure(entry.name, f"{type(error).__name__}: {error}"))
        else:
            models |= offered
    return Catalogue(tuple(models.values()), tuple(failures))


def find_model(name: str) -> RiskModel:
    models = {model.id: model for model in catalogue().models}
    if name not in models:
        raise InputError(f"There is no model {name!r}. The models are: {', '.join(models)}.")
    return models[name]
