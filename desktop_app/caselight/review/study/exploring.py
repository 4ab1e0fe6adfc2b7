"""The linked plots of a study. Every point carries its row's label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from caselight.rendering.plots import NEUTRAL, Axis, Box, Mark, Plot, Points, series_colour
from caselight.review import columns
from caselight.review.results import Task
from caselight.review.study.embedding import Embedding, embed
from caselight.review.study.endpoints import day_numbers
from caselight.review.study.kinds import MOST_LEVELS, Kind
from caselight.review.study.table import StudyTable
from caselight.runtime.arrays import Array
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress

_BOX_COLOUR = "#222222"
_DRAWING = "Plotting"
_LETTERS_ACROSS = 36
_MOST_NAMED_BOXES = 5


@dataclass(frozen=True, slots=True, eq=False)
class Level:
    """One group of patients. Where names would not fit under the boxes, ``tick`` is a number."""

    name: str
    tick: str
    colour: str
    rows: Array


def box_task(found: StudyTable, value: str, by: str) -> Task[Plot]:
    def draw(_: Progress, levels: Sequence[Level]) -> Plot:
        values = _numbers(found, value)
        # Each patient keeps one place across the box, so that an edit moves only their own point.
        jitter = 0.44 * (np.arange(len(found)) * 0.618034 % 1 - 0.5)
        marks: list[Mark] = []
        ticks: list[str] = []
        for level in levels:
            if len(rows := level.rows[~np.isnan(values[level.rows])]):
                is_named = level.tick == level.name
                points = _points(found, len(ticks) + jitter, values, [level])
                marks += [replace(each, label="" if is_named else level.name) for each in points]
                marks.append(Box.of(len(ticks), values[rows], _BOX_COLOUR))
                ticks.append(level.tick + f"\nn = {len(rows)}" * is_named)
        if not ticks:
            raise InputError(f"No patient has {value}.")
        places = tuple(map(float, range(len(ticks))))
        x = Axis(by, (-0.6, len(ticks) - 0.4), ticks=places, tick_labels=tuple(ticks))
        return Plot("", x, Axis(value), tuple(marks))

    return Task(_DRAWING, ("box", value), draw, (levels_task(found, by),), interactive=True)


def scatter_task(found: StudyTable, x: str, y: str, by: str) -> Task[Plot]:
    def draw(_: Progress, levels: Sequence[Level]) -> Plot:
        if not (marks := tuple(_points(found, _numbers(found, x), _numbers(found, y), levels))):
            raise InputError(f"No patient has both {x} and {y}.")
        return Plot("", Axis(x), Axis(y), marks, caption=_key(by))

    return Task(_DRAWING, ("scatter", x, y), draw, (levels_task(found, by),), interactive=True)


def embedding_task(found: StudyTable, names: Sequence[str], method: str, by: str) -> Task[Plot]:
    def reduce(progress: Progress) -> Embedding:
        return embed(feature_matrix(found, names, progress), method)

    def draw(_: Progress, embedding: Embedding, levels: Sequence[Level]) -> Plot:
        marks = tuple(_points(found, embedding.points[:, 0], embedding.points[:, 1], levels))
        caption = (
            f"{method} of {embedding.feature_count:,} standardised features. {_key(by)}".strip()
        )
        return Plot("", Axis(embedding.axes[0]), Axis(embedding.axes[1]), marks, caption=caption)

    reducing = Task("Embedding", ("embedding", found, "\n".join(names), method), reduce)
    needs = reducing, levels_task(found, by)
    return Task(_DRAWING, ("embedding plot",), draw, needs, interactive=True)


def order_task(found: StudyTable, column: str, descending: bool) -> Task[Array]:
    """The rows by one column, with the gaps last either way."""

    def order(_: Progress) -> Array:
        from caselight.stats.design import levels_of

        try:
            is_date = found.kinds.get(column) is Kind.DATE
            keys = day_numbers(found.table.dates(column)) if is_date else _numbers(found, column)
        except InputError:
            texts = [text or "" for text in found.table.text(column)]
            ranks = {text: rank for rank, text in enumerate(levels_of(np.array(texts)))}
            keys = np.array([ranks[text] if text else np.nan for text in texts])
        return np.argsort(-keys if descending else keys, kind="stable")

    return Task("Sorting", ("order", found, column, descending), order, interactive=True)


def feature_matrix(found: StudyTable, names: Sequence[str], progress: Progress) -> Array:
    matrix = np.empty((len(found), len(names)), order="F")
    for index, name in enumerate(names):
        progress.update(index / len(names))
        matrix[:, index] = _numbers(found, name)
    return matrix


def _key(by: str) -> str:
    return by and f"Colours show {by}."


def _numbers(found: StudyTable, column: str) -> Array:
    """Yes and no are 1 and 0, and "<0.1" is drawn at its limit."""
    table = found.table
    try:
        return table.numbers(column)
    except InputError:
        if found.kinds.get(column) is Kind.STATUS:
            return table.yes_no(column)
        return np.array([cell and cell.value for cell in table.censored(column)], float)


def levels_task(found: StudyTable, by: str) -> Task[list[Level]]:
    def group(_: Progress) -> list[Level]:
        from caselight.stats.design import levels_of

        if not by:
            return [Level("All", "All", series_colour(0), np.arange(len(found)))]
        labels = columns.labels(found.table, by)
        names = [name for name in levels_of(labels) if name]
        if len(names) > 2 * MOST_LEVELS:
            raise InputError(f"{by} has {len(names)} values, too many to group by.")
        colours = {name: series_colour(n) for n, name in enumerate(names)} | {"": NEUTRAL}
        levels = [
            Level(name or "missing", name or "missing", colour, rows)
            for name, colour in colours.items()
            if len(rows := np.flatnonzero(labels == name))
        ]
        longest = max((len(level.name) for level in levels), default=0)
        if len(levels) <= _MOST_NAMED_BOXES and len(levels) * longest <= _LETTERS_ACROSS:
            return levels
        if len(levels) * longest <= _LETTERS_ACROSS:
            return [replace(level, name=f"{by} {level.name}") for level in levels]
        return [
            replace(level, name=f"{number}: {level.name}", tick=str(number))
            for number, level in enumerate(levels, 1)
        ]

    return Task(_DRAWING, ("levels", found, by), group, interactive=True)


def _points(found: StudyTable, x: Array, y: Array, levels: Sequence[Level]) -> Iterator[Points]:
    for level in levels:
        rows = level.rows[np.isfinite(x[level.rows]) & np.isfinite(y[level.rows])]
        if len(rows):
            name = level.name if len(levels) > 1 else ""
            ids = tuple(found.labels[row] for row in rows.tolist())
            yield Points(x[rows], y[rows], name, level.colour, ids)
