"""The tables and figures of an analysis, and how they are saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from caselight.rendering.plots import Plot
from caselight.runtime.files import protect_sources
from caselight.runtime.progress import SILENT, Progress
from caselight.stats.estimates import Estimate

Records = Sequence[Mapping[str, object]]


@dataclass(frozen=True, slots=True)
class Exhibits:
    """Each is named as its file will be."""

    tables: Mapping[str, Records]
    figures: Mapping[str, Plot]
    notes: Sequence[str]


def with_interval(name: str, estimate: Estimate | None) -> dict[str, object]:
    """``name`` and ``name_ci`` for a record, both null where there is no estimate."""
    if estimate is None:
        return {name: None, f"{name}_ci": None}
    return {name: estimate.value, f"{name}_ci": (estimate.low, estimate.high)}


def save_exhibits(
    exhibits: Exhibits, folder: Path, sources: Sequence[Path] = (), progress: Progress = SILENT
) -> list[Path]:
    """Figures as SVG and PDF, and tables as CSV and Excel. Never over one of the ``sources``."""
    import pandas as pd

    from caselight.rendering.figures import save_figure
    from caselight.tables.writing import write_table

    tables = {
        folder / f"{name}.{kind}": records
        for name, records in exhibits.tables.items()
        for kind in ("csv", "xlsx")
        if records
    }
    figures = {
        folder / f"{name}.{kind}": plot
        for name, plot in exhibits.figures.items()
        for kind in ("svg", "pdf")
    }
    for path in tables:
        protect_sources(path, sources)
    notes = {str(number): note for number, note in enumerate(exhibits.notes, 1)}
    for path, records in tables.items():
        frame = pd.DataFrame([_flat(record) for record in records]).dropna(axis=1, how="all")
        write_table(frame, path, notes if path.suffix == ".xlsx" else {})
    for done, (path, plot) in enumerate(figures.items()):
        progress.update(done / len(figures), "Drawing figures")
        save_figure(plot, path)
    return [*tables, *figures]


def _flat(record: Mapping[str, object]) -> dict[str, object]:
    flat: dict[str, object] = {}
    for name, value in record.items():
        if isinstance(value, tuple):
            flat[f"{name}_low"], flat[f"{name}_high"] = value
        else:
            flat[name] = value
    return flat
