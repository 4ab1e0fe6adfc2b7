"""Writing the open case's report from the File menu."""

from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication

from caselight.runtime.progress import Progress
from caselight.ui.dialogs.saving import ask_export_path
from caselight.ui.workbench import Workbench


def export_report(workbench: Workbench, anonymous: bool) -> None:
    """It is of the case as it stands now, and is finished even if another is opened meanwhile."""
    if workbench.document is None:
        return
    if workbench.is_blinded or workbench.is_reading_blind:
        workbench.complain("A report would show the scores that are hidden. Show them first.")
        return
    # A case is usually named after its patient's ID.
    name = "Anonymous report" if anonymous else workbench.document.name
    title = "Write an anonymous report" if anonymous else "Write a report"
    path = ask_export_path(QApplication.activeWindow(), title, f"{name}.pdf", {"PDF": ".pdf"})
    if path is None:
        return
    case = workbench.case

    def write(progress: Progress) -> int:
        from caselight.review.report.writing import write_report

        return len(write_report(case, path, anonymous, progress).warnings)

    def tell(warnings: int) -> None:
        noted = f" It has {warnings} warning{'s' * (warnings > 1)}." if warnings else ""
        workbench.tell(f"Wrote {path.name}.{noted}", {"Open": lambda: _show(path)})

    workbench.run("Writing the report", write, tell, outlives_case=True)


def _show(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
