"""The selected lesion's volume and uptake at each time point, with the change."""

from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from caselight.cases.case import Case
from caselight.review.measuring import quantities_task
from caselight.review.results import PendingError, Results
from caselight.runtime.errors import CaselightError
from caselight.ui.panel import Panel
from caselight.ui.widgets import column
from caselight.ui.wording import number_text
from caselight.ui.workbench import Workbench
from caselight.uptake.measurements import QUANTITIES


class MeasurementsPanel(Panel):
    title = "Measurements"
    workspaces = ("PET/CT",)

    def __init__(self, workbench: Workbench) -> None:
        super().__init__(workbench)
        self.table = QTableWidget(len(QUANTITIES), 0)
        self.table.setVerticalHeaderLabels([q.label for q in QUANTITIES.values()])
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.setLayout(column(self.table))

    def refresh(self, case: Case, results: Results) -> None:
        self.table.setColumnCount(len(case.timeline))
        self.table.setHorizontalHeaderLabels([point.name for point in case.timeline])
        for place, point in enumerate(case.timeline):
            structure = case.lesion_at(self.workbench.selection.lesion_id, point)
            try:
                values = results.get(quantities_task(case, structure)) if structure else {}
            except (PendingError, CaselightError):
                values = {}
            for line, quantity in enumerate(QUANTITIES.values()):
                text = number_text(values.get(quantity.name), quantity.decimals)
                self.table.setItem(line, place, QTableWidgetItem(text))
