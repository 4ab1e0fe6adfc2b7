"""What a report is made of. The template has one function for each kind of block."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from caselight.runtime.arrays import Array

Colour: TypeAlias = tuple[int, int, int]
Pairs: TypeAlias = Sequence[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    role: Literal["plain", "small", "warning"] = "plain"


@dataclass(frozen=True, slots=True)
class Facts:
    """Labels with their values, read down the columns."""

    pairs: Pairs
    columns: int = 1


@dataclass(frozen=True, slots=True)
class Table:
    """``kinds`` has a letter per column: text, wide, bold, small and wide, or number."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    kinds: str


@dataclass(frozen=True, slots=True)
class Stroke:
    """Points are (x, y) fractions of the picture."""

    points: Sequence[Sequence[float]]
    colour: Colour


@dataclass(frozen=True, slots=True)
class Panel:
    """``letters`` go at the left, right, top and bottom. ``ruler`` is a fraction of the width."""

    pixels: Array
    caption: str = ""
    strokes: Sequence[Stroke] = ()
    letters: Sequence[str] = ()
    ruler: tuple[float, str] | None = None
    is_light: bool = False
    marks: Sequence[tuple[float, float, str]] = ()


@dataclass(frozen=True, slots=True)
class Pictures:
    panels: Sequence[Panel]
    columns: int
    title: str = ""


@dataclass(frozen=True, slots=True)
class Ramp:
    title: str
    low: str
    high: str
    colours: Sequence[Sequence[int]]


@dataclass(frozen=True, slots=True)
class Legend:
    ramps: Sequence[Ramp] = ()
    lines: Sequence[tuple[str, Colour]] = ()
    note: str = ""


@dataclass(frozen=True, slots=True)
class Drawing:
    svg: bytes


@dataclass(frozen=True, slots=True)
class Finding:
    """A score or a response: the result in large type, and what it rests on beneath."""

    title: str
    headline: str
    detail: str
    badge: str = ""
    is_doubtful: bool = False
    fraction: float | None = None
    threshold: float | None = None
    pairs: Pairs = ()


@dataclass(frozen=True, slots=True)
class Beside:
    """Two runs of blocks side by side. ``share`` is the left one's part of the width."""

    left: Sequence["Block"]
    right: Sequence["Block"]
    share: float = 0.5


Block: TypeAlias = Heading | Text | Facts | Table | Pictures | Legend | Drawing | Finding | Beside
