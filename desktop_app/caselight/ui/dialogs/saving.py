"""Asks where an export should go."""

from collections.abc import Mapping
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from caselight.runtime.files import own_folder
from caselight.ui.shell.preferences import preferences

TABLE_FILTERS = {"Excel workbook": ".xlsx", "CSV": ".csv"}


def ask_export_path(
    parent: QWidget | None, title: str, name: str, kinds: Mapping[str, str]
) -> Path | None:
    """``kinds`` gives each file type's suffix, which a name typed without one receives."""
    filters = {f"{kind} (*{suffix})": suffix for kind, suffix in kinds.items()}
    folder = Path(str(preferences().value("exports", own_folder("documents"))))
    dialog = QFileDialog(parent, title, str(folder / name), ";;".join(filters))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(filters.values())))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(filters[chosen]))
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    if path:
        preferences().setValue("exports", str(path.parent))
    return path
