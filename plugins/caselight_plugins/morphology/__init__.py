"""The bundled attention model: how much a prostate specimen looks like adenocarcinoma."""

from caselight.models.contract import RiskModel
from caselight_plugins.morphology.model import Morphology


def models() -> tuple[RiskModel, ...]:
    return (Morphology(),)
