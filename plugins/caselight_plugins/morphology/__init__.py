"""The bundled attention model: how much a prostate specimen looks like adenocarcinoma."""

from caselight.models.contract import RiskModel
from caselight.models.training import Trainable
from caselight_plugins.morphology.model import Morphology
from caselight_plugins.morphology.training import GradeAttentionTraining, SurvivalAttentionTraining


def models() -> tuple[RiskModel, Trainable, Trainable]:
    return Morphology(), GradeAttentionTraining(), SurvivalAttentionTraining()
