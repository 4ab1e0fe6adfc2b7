"""The input that a column of a study's table stands for, so that a model can score new cases."""

import re
from dataclasses import asdict, replace
from functools import cache
from textwrap import shorten

from caselight.contours.structure import Role
from caselight.models.contract import Input, RiskModel
from caselight.models.discovery import catalogue
from caselight.models.inputs import input_name
from caselight.models.saved import FittedModel
from caselight.models.sources import Measured, MeasuredChange, Phase, ScoreOf
from caselight.radiomics.definitions import describe, family_features
from caselight.radiomics.settings import preset_named

_COLUMN = re.compile(r"(\w+?)_(pre|mid|post)(?:_minus_(pre|mid)(_pct)?)?")


def column_input(name: str) -> Input | None:
    """For ``suv_max_pre``, ``ct_itk_roundness_post_minus_pre`` or ``mskcc_nodes_risk``."""
    for model in catalogue().models:
        if name == score_column(model, "risk"):
            return Input(name, model.card.title, ScoreOf(model.id))
    match = _COLUMN.fullmatch(name)
    if not (match and (found := _measurements().get(match[1]))):
        return None
    (label, unit, source), phase = found, Phase(match[2].capitalize())
    source = replace(source, phase=phase)
    if not match[3]:
        return Input(name, f"{label}, {phase}", source, unit)
    since, in_percent = Phase(match[3].capitalize()), bool(match[4])
    change = MeasuredChange(**asdict(source), since=since, in_percent=in_percent)
    return Input(name, f"{label}, {phase} − {since}", change, "%" if in_percent else unit)


def score_column(model: RiskModel, value: str) -> str:
    """The user's own model goes by its title, since that is what a figure's legend shows."""
    is_own = isinstance(model, FittedModel) and model.id.endswith(model.version[:8])
    name = (
        f"{shorten(model.card.title, 26, placeholder='')} {model.version[:4]}"
        if is_own
        else model.id
    )
    return input_name(f"{name} {value}")


@cache
def _measurements() -> dict[str, tuple[str, str, Measured]]:
    from caselight.uptake.measurements import QUANTITIES

    found = {}
    for name, quantity in QUANTITIES.items():
        source = Measured(Role.PRIMARY, Phase.PRE, name, "pet" if "SUV" in quantity.needs else "ct")
        found[name] = quantity.label, quantity.unit, source
    for template in (
        Measured(Role.PRIMARY, Phase.PRE, "", "ct", "ct"),
        Measured(Role.PRIMARY, Phase.PRE, "", "pet", "pet"),
        Measured(Role.PRIMARY, Phase.PRE, "", "ct", "itk", True, drawn_independently=True),
        Measured(Role.PRIMARY, Phase.PRE, "", "pet", "itk", True, drawn_independently=True),
    ):
        preset = preset_named(template.preset)
        for family in preset.families:
            for tag in family_features(family, preset.aggregations):
                label = f"{template.image.upper()} {describe(tag).label}"
                source = replace(template, quantity=tag)
                found[input_name(f"{template.image} {tag}")] = label, "", source
    return found
