"""A field of the clinical record, and how each kind is read from what a person types."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

from caselight.runtime.errors import InputError
from caselight.tables import cells

Value: TypeAlias = bool | float | str
YES_NO = ("no", "yes")
OTHER = "For your own models"
_UNBROKEN_SLASH = "\u2060/\u2060"


class Kind(Enum):
    NUMBER = auto()
    COUNT = auto()
    FLAG = auto()
    CHOICE = auto()
    GRADE_GROUP = auto()
    GLEASON = auto()
    CLINICAL_STAGE = auto()
    PATHOLOGICAL_STAGE = auto()


@dataclass(frozen=True, slots=True)
class Field:
    """``valid`` is what can be true of a patient. A model may cover less."""

    name: str
    label: str
    group: str
    kind: Kind = Kind.NUMBER
    unit: str = ""
    valid: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    words: Mapping[str, Value] = field(default_factory=dict)
    """Other ways to type a value. For a number, the first is how it is shown."""
    diagnoses: tuple[str, ...] = ("prostate",)
    """Empty for every diagnosis."""

    @classmethod
    def free(cls, name: str, label: str, unit: str = "", choices: tuple[str, ...] = ()) -> "Field":
        """A number, a choice or a yes/no that a model names and ``models.fields`` does not."""
        if choices == YES_NO:
            return cls(name, label, OTHER, Kind.FLAG, diagnoses=())
        kind = Kind.CHOICE if choices else Kind.NUMBER
        return cls(name, label, OTHER, kind, unit, choices=choices, diagnoses=())

    def read(self, text: str) -> Value:
        """What the text means, whatever the range. Raises ``InputError`` quoting the text."""
        word = " ".join(text.lower().replace("_", " ").split())
        if word in self.words:
            return self.words[word]
        match self.kind:
            case Kind.FLAG:
                return cells.parse_yes_no(text)
            case Kind.CHOICE:
                is_site = self.name == "diagnosis"
                return self._chosen(word.removesuffix(" cancer") if is_site else word, text)
            case Kind.GLEASON:
                gleason = cells.parse_gleason(text)
                return f"{gleason.primary}+{gleason.secondary}"
            case Kind.GRADE_GROUP:
                return grade_group(word)
            case Kind.CLINICAL_STAGE | Kind.PATHOLOGICAL_STAGE:
                return self._stage(text)
        if word.endswith("%") and self.unit != "%":
            raise InputError(f"{cells.quoted(text)} is a percentage, which this is not.")
        # 1 µg/L is 1 ng/mL.
        number = re.sub(r"[uµμ]g/l$", "", word) if self.unit == "ng/mL" else word
        value = cells.parse_number(number, unit=self.unit)
        if self.kind is Kind.COUNT and not value.is_integer():
            raise InputError(f"{cells.quoted(text)} is not a whole number.")
        return value

    def parse(self, text: str) -> Value | None:
        """A possible value, or None for a blank."""
        if is_blank(text):
            return None
        value = self.read(text)
        if isinstance(value, float):
            if self.valid and not self.valid[0] <= value <= self.valid[1]:
                raise InputError(f"{value:g} is outside {self.range_text}.")
            if self.words and value not in self.words.values():
                raise InputError(f"{value:g} is not one of {', '.join(self.options)}.")
        elif self.choices and value not in self.choices:
            raise InputError(f"{cells.quoted(text)} is not one of {', '.join(self.choices)}.")
        return value

    def show(self, value: Value) -> str:
        """Text that ``parse`` reads back, without the unit."""
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, str):
            return value
        return next((word for word, meant in self.words.items() if meant == value), f"{value:.10g}")

    @property
    def options(self) -> tuple[str, ...]:
        """What a form offers to pick from; empty for a free number."""
        if self.kind is Kind.FLAG:
            return YES_NO
        if self.kind is Kind.GRADE_GROUP:
            return ("1", "2", "3", "4", "5")
        return self.choices or tuple(self.words)

    @property
    def caption(self) -> str:
        """The label with the unit, which a line never breaks."""
        return (
            f"{self.label} ({self.unit.replace('/', _UNBROKEN_SLASH)})" if self.unit else self.label
        )

    @property
    def range_text(self) -> str:
        return f"{self.valid[0]:g} to {self.valid[1]:g} {self.unit}".strip() if self.valid else ""

    def _chosen(self, word: str, text: str) -> str:
        word = word.replace("-", " ")
        plain = {" ".join(re.split(r"[-_\s]", each.lower())): each for each in self.choices}
        begun = [choice for key, choice in plain.items() if len(word) > 3 and key.startswith(word)]
        if word in plain or len(begun) == 1:
            return plain.get(word) or begun[0]
        raise InputError(f"{cells.quoted(text)} is not one of {', '.join(self.choices)}.")

    def _stage(self, text: str) -> str:
        stage = cells.parse_t_stage(text)
        if stage.basis == ("p" if self.kind is Kind.CLINICAL_STAGE else "c"):
            typed = "pathological" if stage.basis == "p" else "clinical"
            raise InputError(f"{cells.quoted(text)} is a {typed} stage, which has its own field.")
        return stage.category


def is_blank(text: str) -> bool:
    """Empty, or TNM's "could not be assessed", such as pNx."""
    return cells.is_missing(text) or bool(re.fullmatch(r"[cp]?[tnr]x", text.strip().lower()))


def grade_group(word: str) -> float:
    if "+" in word or word.endswith(("7a", "7b")):
        return float(cells.parse_gleason(word).grade_group)
    if total := re.fullmatch(r"(?:gleason|gs)(?: score)? ?(6|8|9|10)", word):
        return {"6": 1.0, "8": 4.0}.get(total[1], 5.0)
    if group := re.fullmatch(r"(?:isup|gg|grade|group|[ :])*(\d\d?)(?:[.,]0+)?", word):
        return float(group[1])
    raise InputError(f"{cells.quoted(word)} is not a grade group (1 to 5) or a score such as 3+4.")
