"""Metastasis after prostatectomy from clinical values and slides, fused as in the MMAI model."""

from pathlib import Path

from caselight.models.contract import RiskModel
from caselight.models.saved import read_saved
from caselight_plugins.post_prostatectomy.fused import Fused
from caselight_plugins.post_prostatectomy.open_arms import OpenArms

CLINICAL_ARM_FILE = Path(__file__).with_name("clinical_arm.json")
SIMULATED_FILE = Path(__file__).with_name("simulated.json")


def models() -> tuple[RiskModel, ...]:
    simulated = Fused(read_saved(SIMULATED_FILE), "post-prostatectomy-simulated")
    return (OpenArms(read_saved(CLINICAL_ARM_FILE)), simulated)
