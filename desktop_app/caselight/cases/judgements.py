"""What a clinician made of a score, kept with exactly what was judged."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from caselight.models.markers import MarkerSeries


@dataclass(frozen=True, slots=True)
class JudgedScore:
    """One for each score and reader. With no reader, silent mode recorded it unseen."""

    key: str
    """The fingerprint of the model, its version and its inputs."""
    model: str
    version: str
    inputs: Mapping[str, bool | float | str | MarkerSeries]
    values: Mapping[str, float]
    subgroups: Mapping[str, str]
    recorded: datetime
    reader: str = ""
    explanation: str = ""
    rating: int | None = None
    """From 1, implausible, to 5, highly plausible."""
    override_risk: float | None = None
    reason: str = ""

    @property
    def id(self) -> str:
        return f"{self.key} {self.reader}"
