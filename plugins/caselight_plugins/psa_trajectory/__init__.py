"""PSA after radiotherapy: a changepoint path for each man, and its bearing on clinical failure."""

from caselight.models.contract import RiskModel
from caselight_plugins.psa_trajectory.model import PsaTrajectory


def models() -> tuple[RiskModel, ...]:
    return (PsaTrajectory(),)
