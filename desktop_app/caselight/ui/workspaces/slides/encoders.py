"""Choosing a tile encoder by its licence, and getting one onto this computer."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QDialog, QFileDialog, QTreeWidget, QTreeWidgetItem, QWidget
from shiboken6 import isValid

from caselight.pathology.encoders import DEFAULT_ENCODER, Encoder, find_encoder, known_encoders
from caselight.runtime.errors import CaselightError
from caselight.runtime.progress import Progress
from caselight.ui.widgets import button, column, label, plain_tip, row, set_role
from caselight.ui.workbench import Workbench

ABOUT = (
    "An encoder turns each tile into features. A model reads only the encoder that it was trained "
    "with: choose one when you fit a model under Cohort, or when you export features."
)
FOLDER_HINT = "Its folder holds config.json and model.safetensors. No code from it is run."


class EncoderPicker(QComboBox):
    """``currentData`` is the encoder's ID."""

    def __init__(self, workbench: Workbench, chosen: str = DEFAULT_ENCODER) -> None:
        super().__init__()
        self._workbench = workbench
        self.setAccessibleName("Encoder")
        self._fill(chosen)
        self.activated.connect(self._pick)

    def _fill(self, chosen: str) -> None:
        self.clear()
        for encoder in known_encoders():
            self.addItem(f"{encoder.title} ({encoder.licence})", encoder.id)
        self.addItem("Install from a folder…", "")
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 20)
        self.setCurrentIndex(max(self.findData(chosen), 0))
        self._chosen = self.currentData()
        self.setToolTip(plain_tip(self.currentText()))

    def _pick(self) -> None:
        if not (picked := self.currentData()):
            EncoderDialog(self, self._workbench).installed.connect(self._fill)
        self._fill(picked or self._chosen)


class EncoderDialog(QDialog):
    """It shows itself. What it has started goes on if it is closed."""

    installed = Signal(str)

    def __init__(self, parent: QWidget, workbench: Workbench, chosen: str = "") -> None:
        super().__init__(parent)
        self._workbench = workbench
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setHeaderLabels(["Encoder", "Licence", "Tiles", "On this computer"])
        self.message = label(FOLDER_HINT, "muted", wrap=True)
        self._install = button("Install from a folder…", self._choose_folder)
        self._download = button("Download", self._fetch)
        actions = row(self._install, self._download, None, button("Close", self.accept))
        self.setLayout(
            column(label(ABOUT, wrap=True), self.table, self.message, actions, margin=12)
        )
        self.setWindowTitle("Encoders")
        self.table.currentItemChanged.connect(self._enable)
        self._absent: set[str] = set()
        self._work("Looking for encoders", lambda _: None, chosen)
        self.resize(720, 300)
        self.finished.connect(self.deleteLater)
        self.open()

    @property
    def _chosen(self) -> str:
        item = self.table.currentItem()
        return str(item.data(0, Qt.ItemDataRole.UserRole)) if item else ""

    def _choose_folder(self) -> None:
        def install(_: Progress) -> Encoder:
            from caselight.pathology.encoder_files import install_encoder

            return install_encoder(Path(folder), published_as)

        chosen = self._chosen
        published_as = chosen if chosen and find_encoder(chosen).repository else ""
        whose = find_encoder(chosen).title if published_as else "the encoder"
        if folder := QFileDialog.getExistingDirectory(self, f"The folder of {whose}"):
            self._work("Installing the encoder", install, chosen)

    def _fetch(self) -> None:
        def fetch(progress: Progress) -> Encoder:
            from caselight.pathology.encoder_files import fetch_encoder

            fetch_encoder(encoder, progress)
            return encoder

        encoder = find_encoder(self._chosen)
        self._work(f"Downloading {encoder.title}", fetch, encoder.id)

    def _work(self, title: str, get: Callable[[Progress], Encoder | None], chosen: str) -> None:
        def work(progress: Progress) -> tuple[Encoder | CaselightError | None, set[str]]:
            from caselight.pathology.encoder_files import installed_folder

            outcome: Encoder | CaselightError | None
            try:
                outcome = get(progress)
            except CaselightError as error:
                outcome = error
            return outcome, {one.id for one in known_encoders() if not installed_folder(one)}

        def show(done: tuple[Encoder | CaselightError | None, set[str]]) -> None:
            outcome, absent = done
            if isinstance(outcome, Encoder):
                workbench.live.retry()
            if isValid(self):
                self._show(outcome, absent, chosen)
            elif isinstance(outcome, CaselightError):
                workbench.complain(str(outcome))

        workbench = self._workbench
        self._say(f"{title}…")
        workbench.run(title, work, show, outlives_case=True)

    def _show(
        self, outcome: Encoder | CaselightError | None, absent: set[str], chosen: str
    ) -> None:
        self._absent = absent
        if isinstance(outcome, Encoder):
            self._say(f"{outcome.title} is installed.")
            self.installed.emit(chosen := outcome.id)
        else:
            self._say(str(outcome or FOLDER_HINT), is_problem=outcome is not None)
        self._fill(chosen)

    def _say(self, text: str, is_problem: bool = False) -> None:
        self.message.setText(text)
        set_role(self.message, "problem" if is_problem else "muted")

    def _fill(self, chosen: str) -> None:
        self.table.clear()
        rows = {one.id: _cells(one, one.id in self._absent) for one in known_encoders()}
        for encoder_id, cells in (rows | {"": ["Any other transformers folder"]}).items():
            item = QTreeWidgetItem(self.table, cells)
            item.setData(0, Qt.ItemDataRole.UserRole, encoder_id)
            if encoder_id == chosen or not (encoder_id or self.table.currentItem()):
                self.table.setCurrentItem(item)
        for place in range(self.table.columnCount()):
            self.table.setColumnWidth(place, self.table.sizeHintForColumn(place) + 16)

    def _enable(self) -> None:
        self._download.setEnabled(self._chosen in self._absent)


def _cells(encoder: Encoder, is_absent: bool) -> list[str]:
    tiles = f"{encoder.tiling.tile_um:g} µm at {encoder.tiling.tile_px} px"
    here = f"No ({encoder.megabytes:,} MB)" if is_absent else "Yes"
    return [encoder.title, encoder.licence, tiles, here]
