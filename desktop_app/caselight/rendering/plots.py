"""A plot described once, as data. The window and the printed figure only draw it.

All text is plain: no drawer may read it as markup or mathematics.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from caselight.runtime.arrays import Array

# Okabe and Ito's colours, which stay distinct with any common colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A5195", "#8C6D31")
NEUTRAL = "#808080"

Dash: TypeAlias = Literal["solid", "dashed", "dotted"]
Symbol: TypeAlias = Literal["circle", "square", "diamond", "down", "up", "tick"]


def series_colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


@dataclass(frozen=True, slots=True)
class Axis:
    label: str = ""
    limits: tuple[float, float] | None = None
    log: bool = False
    percent: bool = False
    """Values run from 0 to 1 and are labelled from 0 to 100 %."""
    ticks: tuple[float, ...] = ()
    tick_labels: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Line:
    """With ``steps``, each ``y`` holds from its ``x`` until the next. A label joins the legend."""

    x: Array
    y: Array
    label: str = ""
    colour: str = PALETTE[0]
    dash: Dash = "solid"
    steps: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Band:
    x: Array
    low: Array
    high: Array
    label: str = ""
    colour: str = PALETTE[0]
    steps: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Points:
    """``ids`` lead from a point back to its patient or scan. ``low`` and ``high`` bound ``y``."""

    x: Array
    y: Array
    label: str = ""
    colour: str = PALETTE[0]
    ids: tuple[str, ...] = ()
    symbol: Symbol = "circle"
    low: Array | None = None
    high: Array | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Bars:
    """From zero to ``y``, centred on ``x``."""

    x: Array
    y: Array
    width: float = 0.8
    label: str = ""
    colour: str = PALETTE[0]


@dataclass(frozen=True, slots=True)
class Box:
    x: float
    low: float
    lower_quartile: float
    median: float
    upper_quartile: float
    high: float
    colour: str = PALETTE[0]

    @classmethod
    def of(cls, x: float, values: Array, colour: str = PALETTE[0]) -> "Box":
        """Tukey's: whiskers reach the last value within 1.5 interquartile ranges."""
        lower, median, upper = np.nanpercentile(values, [25, 50, 75]).tolist()
        reach = 1.5 * (upper - lower)
        inside = values[(values >= lower - reach) & (values <= upper + reach)]
        return cls(x, float(inside.min()), lower, median, upper, float(inside.max()), colour)


@dataclass(frozen=True, slots=True)
class Rule:
    """A line across the plot where ``axis`` has the value ``at``; with ``until``, a shaded span."""

    axis: Literal["x", "y"]
    at: float
    label: str = ""
    colour: str = NEUTRAL
    dash: Dash = "dashed"
    until: float | None = None


@dataclass(frozen=True, slots=True)
class ForestRow:
    """``label`` stands at the left and ``text`` at the right. With no estimate it is a heading."""

    label: str
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    text: str = ""
    colour: str = PALETTE[0]


@dataclass(frozen=True, slots=True)
class AtRisk:
    """One row of numbers at risk: a count under each tick of the x axis."""

    label: str
    counts: tuple[int, ...]
    colour: str = PALETTE[0]


Mark: TypeAlias = Line | Band | Points | Bars | Box | Rule


@dataclass(frozen=True, slots=True)
class Plot:
    """Marks are drawn in order. Forest rows run from the top down, and replace the y axis."""

    title: str
    x: Axis
    y: Axis = Axis()
    marks: tuple[Mark, ...] = ()
    forest: tuple[ForestRow, ...] = ()
    at_risk: tuple[AtRisk, ...] = ()
    square: bool = False
    caption: str = ""


def staircase(x: Array, y: Array) -> tuple[Array, Array]:
    """The corners of a step function, for drawing it as a plain line."""
    return np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]
