"""A series' facts and, for a PET, what its SUV is computed from, open to correction."""

from collections.abc import Callable
from datetime import datetime, time
from typing import Any

from PySide6.QtWidgets import QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from caselight.imaging.series import Series, corrected
from caselight.imaging.suv import suv_details
from caselight.imaging.suv_inputs import SuvCorrections
from caselight.imaging.volume import Units
from caselight.review.wording import date_text, patient_text
from caselight.runtime.errors import InputError
from caselight.tables.cells import parse_date, parse_number
from caselight.ui.dialogs.choices import form_dialog, show_page
from caselight.ui.widgets import column, label, set_role
from caselight.ui.workbench import Workbench

_LABELS = {
    "weight_kg": "Weight (kg)",
    "height_cm": "Height (cm)",
    "sex": "Sex (M, F or O)",
    "dose_mbq": "Injected dose (MBq)",
    "injected_at": "Injected at",
    "half_life_s": "Half-life (s)",
}


def show_series_details(parent: QWidget, workbench: Workbench, series: Series) -> None:
    facts = QWidget()
    form = QFormLayout(facts)
    form.setContentsMargins(0, 0, 0, 0)
    for name, text in _facts(series).items():
        if text:
            form.addRow(label(name, "muted"), label(text, wrap=True))
    if series.pet is None:
        show_page(parent, series.label, facts)
        return
    editor = SuvEditor(series)
    with form_dialog(parent, series.label, facts, editor) as dialog:
        if buttons := dialog.findChild(QDialogButtonBox):
            editor.on_validity = buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled
        if dialog.exec() and editor.series.corrections != series.corrections:
            workbench.edit("correcting the SUV", workbench.case.put(editor.series))


class SuvEditor(QWidget):
    """A blank field keeps the scanner's value, which shows in grey."""

    def __init__(self, series: Series) -> None:
        super().__init__()
        self.series = series
        self.on_validity: Callable[[bool], None] = lambda _: None
        self.fields = {name: QLineEdit() for name in _LABELS}
        self.outcome = label(wrap=True)
        from_header = suv_details(corrected(series, SuvCorrections()))
        form = QFormLayout()
        for name, field in self.fields.items():
            field.setPlaceholderText(_shown(getattr(from_header, name)) or "not in the files")
            field.setProperty("role", "stated" if getattr(from_header, name) else "")
            field.setText(_shown(getattr(series.corrections, name)))
            field.textChanged.connect(self._recompute)
            form.addRow(label(_LABELS[name], "muted"), field)
        heading = label("SUV is computed from these. Type over any that is wrong.", "heading")
        self.setLayout(column(heading, form, self.outcome))
        self._recompute()

    def _recompute(self) -> None:
        try:
            typed = {name: self._read(name) for name in self.fields}
            self.series = corrected(self.series, SuvCorrections(**typed))
        except InputError as error:
            self._say(str(error), "problem")
            self.on_validity(False)
            return
        self.on_validity(True)
        if self.series.units != Units.SUV:
            self._say(f"Shown in {self.series.units}. {self.series.no_suv_reason}", "warning")
        else:
            self._say(_outcome(self.series), "")

    def _say(self, text: str, role: str) -> None:
        self.outcome.setText(text)
        set_role(self.outcome, role)

    def _read(self, name: str) -> Any:
        if not (text := self.fields[name].text().strip()):
            return None
        if name == "sex":
            return text[0].upper()
        return self._moment(text) if name == "injected_at" else parse_number(text)

    def _moment(self, text: str) -> datetime:
        """A time alone is on the day of the scan."""
        day, _, clock = text.rpartition(" ")
        try:
            at = time(*map(int, clock.split(":"))) if ":" in clock else None  # type: ignore[arg-type]
        except (ValueError, TypeError):
            at = None
        when = parse_date(day) if day else self.series.acquired
        if at is None or when is None:
            raise InputError(f"“{text}” is not a time such as 09:30 or 2024-03-04 09:30.")
        return datetime.combine(when, at)


def _facts(series: Series) -> dict[str, str]:
    grid, acquired = series.grid, series.acquired
    size = ""
    if grid:
        voxels = " × ".join(map(str, grid.shape[::-1]))
        size = f"{voxels}, of {' × '.join(f'{mm:.3g}' for mm in grid.spacing_mm[::-1])} mm"
    return {
        "Patient": patient_text(series.patient),
        "Acquired": f"{date_text(acquired)}, {acquired:%H:%M}" if acquired else "",
        "Scanner": series.scanner,
        "Tracer": series.tracer,
        "Voxels": size,
        "Source": str(series.root),
        "Notes": "\n".join(series.notes),
    }


def _outcome(series: Series) -> str:
    details = suv_details(series)
    lines = [details.rule]
    if details.reference_at and details.uptake_minutes is not None:
        lines.append(
            f"Decay-corrected to {details.reference_at:%H:%M:%S}; "
            f"uptake time {details.uptake_minutes:.0f} min."
        )
    if details.factor:
        lines.append(f"SUV by body weight = scanner value × {details.factor:.5e}")
    for name, factor, reason in (
        ("lean mass (SUL)", details.lean_mass_factor, details.no_lean_mass_reason),
        ("Janmahasatian's lean mass", details.janmahasatian_factor, ""),
        ("surface area", details.surface_area_factor, details.no_surface_area_reason),
    ):
        lines.append(f"SUV by {name} = SUV × {factor:.4g}" if factor else reason)
    return "\n".join(dict.fromkeys(filter(None, lines)))


def _shown(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return f"{value:.6g}" if isinstance(value, float) else str(value or "")
