"""Draws a plot for print: journal column widths, real text, embedded fonts."""

import io
import textwrap
import threading
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from caselight.rendering import plots
from caselight.rendering.plots import Axis, Plot
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path

FORMATS = ("svg", "pdf", "png")
COLUMN_MM, WIDE_MM = 89.0, 160.0
_MM_PER_INCH = 25.4
_ROW_PT = 11
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.2,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "caselight",
}
_MARKERS = {"circle": "o", "square": "s", "diamond": "D", "down": "v", "up": "^", "tick": "|"}
# matplotlib's settings are global, and figures are drawn on worker threads.
_DRAWING = threading.Lock()


def save_figure(plot: Plot, path: Path, width_mm: float | None = None) -> None:
    """The suffix picks SVG, PDF or PNG."""
    if (kind := path.suffix.lower()[1:]) not in FORMATS:
        raise InputError(f"{path} must end in .svg, .pdf or .png.")
    content = figure_bytes(plot, kind, width_mm)
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def figure_bytes(
    plot: Plot, kind: str = "svg", width_mm: float | None = None, aspect: float = 0.72
) -> bytes:
    """``aspect`` is the height of the axes over their width. The page grows to hold the rest."""
    width = (width_mm or (WIDE_MM if plot.forest else COLUMN_MM)) / _MM_PER_INCH
    buffer = io.BytesIO()
    with _DRAWING, matplotlib.rc_context(_STYLE):
        inner = 0.4 * width if plot.forest else width - 0.6
        height = inner * (1 if plot.square else aspect)
        if plot.forest:
            height = 0.19 * (len(plot.forest) + 0.5)
        figure = Figure((inner, height))
        _draw(figure.add_axes((0, 0, 1, 1)), plot, width)
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
        figure.savefig(
            buffer, format=kind, dpi=600, bbox_inches="tight", pad_inches=0.04, metadata=undated
        )
    return buffer.getvalue()


def _draw(axes: Axes, plot: Plot, width: float) -> None:
    axes.set_title(textwrap.fill(plot.title, int(11.5 * width)))
    axes.set(xscale="log" if plot.x.log else "linear", yscale="log" if plot.y.log else "linear")
    keys = [(_mark(axes, mark), getattr(mark, "label", "")) for mark in plot.marks]
    if plot.forest:
        _forest(axes, plot)
    else:
        _axis(axes, "y", plot.y)
    _axis(axes, "x", plot.x)
    below = _at_risk(axes, plot, 32)
    keys = [(artist, textwrap.fill(label, int(14 * width))) for artist, label in keys if label]
    if keys:
        below += _legend(axes, keys, below)
    if plot.caption:
        caption = textwrap.fill(plot.caption, int(16 * width))
        _text_below(axes, caption, 0, below + 2, fontsize=7, color="0.3")


def _mark(axes: Axes, mark: plots.Mark) -> Any:
    colour = mark.colour
    match mark:
        case plots.Line():
            style = "steps-post" if mark.steps else "default"
            return axes.plot(mark.x, mark.y, color=colour, ls=mark.dash, drawstyle=style)[0]
        case plots.Band():
            step: Any = "post" if mark.steps else None
            return axes.fill_between(
                mark.x, mark.low, mark.high, color=colour, alpha=0.15, lw=0, step=step
            )
        case plots.Points():
            if mark.low is not None and mark.high is not None:
                axes.vlines(mark.x, mark.low, mark.high, color=colour, lw=0.7)
            marker, size = _MARKERS[mark.symbol], 3.5 if len(mark.x) < 300 else 2
            return axes.plot(mark.x, mark.y, marker, color=colour, ms=size, mew=0.6)[0]
        case plots.Bars():
            return axes.bar(mark.x, mark.y, mark.width, color=colour, lw=0)
        case plots.Box():
            ends = [mark.low, mark.upper_quartile], [mark.lower_quartile, mark.high]
            axes.vlines([mark.x] * 2, *ends, color=colour, lw=0.8, zorder=3)
            axes.hlines(mark.median, mark.x - 0.25, mark.x + 0.25, color=colour, lw=1.6, zorder=3)
            height = mark.upper_quartile - mark.lower_quartile
            box = mark.x, height, 0.5, mark.lower_quartile
            return axes.bar(*box, fill=False, ec=colour, lw=0.8, zorder=3)
        case plots.Rule(until=None):
            line = axes.axvline if mark.axis == "x" else axes.axhline
            return line(mark.at, color=colour, ls=mark.dash, lw=0.7)
        case plots.Rule(until=until):
            span: Any = axes.axvspan if mark.axis == "x" else axes.axhspan
            return span(mark.at, until, color=colour, alpha=0.15, lw=0)


def _axis(axes: Axes, name: str, axis: Axis) -> None:
    drawn = getattr(axes, f"{name}axis")
    drawn.set_label_text(axis.label + (" (%)" if axis.percent else ""))
    if axis.limits:
        axes.set(**{f"{name}lim": axis.limits})
    if axis.log:
        low, high = sorted(drawn.get_view_interval())
        steps = (1, 1.5, 2, 3, 5, 7) if high < 6 * low else (1, 2, 5) if high < 200 * low else (1,)
        drawn.set_major_locator(ticker.LogLocator(subs=steps))
        drawn.set_minor_formatter(ticker.NullFormatter())
    if axis.log or axis.percent:
        scale = 100 if axis.percent else 1
        drawn.set_major_formatter(lambda value, _: f"{scale * value:g}".replace("-", "−"))
    if axis.ticks:
        drawn.set_ticks(axis.ticks, axis.tick_labels or None)


def _forest(axes: Axes, plot: Plot) -> None:
    beside: Any = {"transform": axes.get_yaxis_transform(), "va": "center"}
    for y, row in enumerate(plot.forest):
        heading = row.estimate is None and not row.text
        axes.text(-0.03, y, row.label, ha="right", weight="bold" if heading else "normal", **beside)
        axes.text(1.03, y, row.text, **beside)
        if row.estimate is not None:
            axes.plot(row.estimate, y, "s", color=row.colour, ms=4)
        if row.low is not None and row.high is not None:
            ends = np.clip([row.low, row.high], *(plot.x.limits or (-np.inf, np.inf)))
            axes.plot(ends, [y, y], color=row.colour, lw=1)
            for end, cut, arrow in zip(ends, (row.low, row.high), "<>", strict=True):
                if end != cut:
                    axes.plot(end, y, arrow, color=row.colour, ms=3, clip_on=False)
    axes.set(ylim=(len(plot.forest) - 0.3, -0.7), yticks=[])
    axes.spines["left"].set_visible(False)


def _at_risk(axes: Axes, plot: Plot, below: float) -> float:
    """Returns how far under the axes, in points, the next thing may go."""
    if not plot.at_risk:
        return below
    _text_below(axes, "Number at risk", 0, below, fontsize=7, weight="bold")
    low, high = axes.get_xlim()
    for row in plot.at_risk:
        below += _ROW_PT
        _text_below(axes, "■", -0.08, below, color=row.colour, ha="right", fontsize=7)
        for tick, count in zip(plot.x.ticks, row.counts, strict=True):
            _text_below(axes, str(count), (tick - low) / (high - low), below, ha="center", size=7)
    return below + _ROW_PT + 3


def _legend(axes: Axes, keys: list[tuple[Any, str]], below: float) -> float:
    """Under the axes, where it can hide no data. Returns its height in points."""
    artists, labels = zip(*keys, strict=True)
    anchor = (0, -below * axes.figure.dpi / 72 / axes.bbox.height)
    columns = 2 if max(map(len, labels)) <= 18 else 1
    legend: Legend = axes.legend(
        artists, labels, loc="upper left", bbox_to_anchor=anchor, borderaxespad=0, ncols=columns
    )
    return float(legend.get_window_extent().height * 72 / axes.figure.dpi)


def _text_below(axes: Axes, text: str, x: float, points: float, **style: Any) -> None:
    axes.annotate(text, (x, 0), (0, -points), "axes fraction", "offset points", va="top", **style)
