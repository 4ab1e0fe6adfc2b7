"""Metastasis risk from serial PSA and genomic scores, explained by Integrated Gradients."""

from pathlib import Path

from caselight.models.contract import RiskModel
from caselight.models.saved import read_saved
from caselight_plugins.deep_survival.model import KIND, Bundled

SIMULATED_FILE = Path(__file__).with_name("simulated.json")


def models() -> tuple[RiskModel, ...]:
    return (Bundled(read_saved(SIMULATED_FILE), KIND),)
