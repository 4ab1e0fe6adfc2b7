"""Whom a locked model was trained on, kept as hashes."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from caselight.runtime.fingerprint import fingerprint

Standing = Literal["new", "out-of-fold", "apparent"]


@dataclass(frozen=True, slots=True)
class Roster:
    """The hashes keep IDs out of sight. Someone who can list the possible IDs can test for them."""

    salt: str
    held_out: Mapping[str, float | None]
    """By hashed ID, the score from a model that had not seen that patient, if there is one."""

    @classmethod
    def of(cls, patients: Sequence[str], held_out: Iterable[float] | None = None) -> "Roster":
        # Salting with the cohort itself keeps a refit reproducible, and models unlinkable.
        salt = fingerprint(sorted(patients))
        scores = [math.nan] * len(patients) if held_out is None else held_out
        return cls(
            salt,
            {
                _hashed(salt, patient): None if math.isnan(score) else float(score)
                for patient, score in zip(patients, scores, strict=True)
            },
        )

    def __contains__(self, patient: str) -> bool:
        return _hashed(self.salt, patient) in self.held_out

    def honest(self, patient: str, score: float) -> tuple[float, Standing]:
        """The score to judge the model by, given the locked model's own for this patient."""
        if patient not in self:
            return score, "new"
        held_out = self.held_out[_hashed(self.salt, patient)]
        return (score, "apparent") if held_out is None else (held_out, "out-of-fold")


def _hashed(salt: str, patient: str) -> str:
    # A spreadsheet may have dropped the leading zeros since.
    key = patient.strip().casefold().lstrip("0")
    return hashlib.sha256(f"{salt}:{key}".encode()).hexdigest()[:20]
