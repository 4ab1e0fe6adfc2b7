"""Node involvement from PSMA PET (Muehlematter et al.), fitted, typed or derived."""

from pathlib import Path

from caselight.models.contract import RiskModel
from caselight.models.saved import read_saved
from caselight_plugins.psma_nodes.ensemble import Ensemble
from caselight_plugins.psma_nodes.unfitted import PsmaNodes

SIMULATED_FILE = Path(__file__).with_name("simulated.json")


def models() -> tuple[RiskModel, ...]:
    return (PsmaNodes(), Ensemble(read_saved(SIMULATED_FILE), "psma-nodes-simulated"))
