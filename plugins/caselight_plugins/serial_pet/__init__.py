"""Recurrence from features of serial PET/CT (Wang et al., Front Oncol 2019;9:934)."""

from caselight.models.contract import RiskModel
from caselight_plugins.serial_pet.roundness import Roundness


def models() -> tuple[RiskModel, ...]:
    return (Roundness(),)
