"""A fitted model as one file: JSON, with any network's weights inside it as safetensors."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from caselight.contours.structure import Role
from caselight.models.contract import Card, Input, Provenance, RiskModel
from caselight.models.sources import (
    Clinical,
    Marker,
    Measured,
    MeasuredChange,
    Phase,
    ScoreOf,
    SlideBag,
    Source,
)
from caselight.pathology.bag import Tiling
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path
from caselight.stats.roster import Roster

FORMAT = "caselight-model-1"
MAX_BYTES = 256 * 2**20
_KINDS = (Clinical, Marker, Measured, MeasuredChange, SlideBag, ScoreOf)
_SOURCES = {kind.__name__: kind for kind in _KINDS}
_PARTS: dict[str, Any] = {"role": Role, "phase": Phase, "tiling": lambda parts: Tiling(**parts)}
_PARTS["since"] = Phase


@dataclass(frozen=True)
class SavedModel:
    """``kind`` is the ID of the ``Trainable`` that restores it."""

    kind: str
    card: Card
    inputs: tuple[Input, ...]
    parameters: Mapping[str, Any]
    """Whatever JSON can hold."""
    diagnoses: tuple[str, ...] = ()
    roster: Roster | None = None
    """Whom it was trained on."""
    weights: bytes = b""
    """From ``safetensors.numpy.save``."""

    def to_json(self) -> str:
        document = {
            "format": FORMAT,
            "kind": self.kind,
            "card": asdict(self.card),
            "diagnoses": self.diagnoses,
            "inputs": [input_document(entry) for entry in self.inputs],
            "parameters": self.parameters,
            "roster": self.roster and asdict(self.roster),
            "weights": base64.b64encode(self.weights).decode(),
        }
        return json.dumps(document, indent=1, allow_nan=False, ensure_ascii=False) + "\n"

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256(self.to_json().encode()).hexdigest()


class FittedModel(RiskModel):
    """A model that is wholly described by its file. Unless bundled, that file's hash names it."""

    def __init__(self, saved: SavedModel, name: str = "") -> None:
        self.saved = saved
        self.id = name or f"{saved.kind}-{saved.hash[:8]}"
        self.version = saved.hash
        self.card, self.inputs, self.diagnoses = saved.card, saved.inputs, saved.diagnoses

    def was_trained_on(self, patient_id: str) -> bool:
        return self.saved.roster is not None and patient_id in self.saved.roster


def input_document(entry: Input) -> dict[str, Any]:
    source = {"kind": type(entry.source).__name__, **asdict(entry.source)}
    return asdict(entry) | {
        "source": source,
        "valid": entry.valid and list(map(float, entry.valid)),
    }


def write_model(saved: SavedModel, path: Path) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(saved.to_json().encode())


def read_saved(path: Path) -> SavedModel:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the 256 MiB that a model file may be.")
        document = json.loads(path.read_bytes(), parse_constant=_refuse_constant)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ValueError(f'its "format" is not "{FORMAT}"')
        card = {part.name: str(document["card"][part.name]) for part in fields(Card)}
        roster = document["roster"]
        return SavedModel(
            str(document["kind"]),
            Card(provenance=Provenance(card.pop("provenance")), **card),
            tuple(map(_input, document["inputs"])),
            dict(document["parameters"]),
            tuple(map(str, document["diagnoses"])),
            Roster(roster["salt"], dict(roster["held_out"])) if roster else None,
            base64.b64decode(document["weights"]),
        )
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise not_a_model(path, error) from error


def not_a_model(path: Path, error: Exception) -> InputError:
    cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
    return InputError(f"{path} is not a Caselight model file, or is damaged: {cause}.")


def _refuse_constant(name: str) -> float:
    raise ValueError(f"{name} is not a number")


def _input(document: Mapping[str, Any]) -> Input:
    parts = {k: _PARTS[k](v) if k in _PARTS else v for k, v in document["source"].items()}
    source: Source = _SOURCES[parts.pop("kind")](**parts)
    hash(source)  # A list where a name belongs fails here, and not in the panel.
    valid = document["valid"]
    return Input(
        str(document["name"]),
        str(document["label"]),
        source,
        str(document["unit"]),
        (float(valid[0]), float(valid[1])) if valid else None,
        tuple(map(str, document["choices"])),
        bool(document["optional"]),
    )
