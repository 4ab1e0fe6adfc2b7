"""Whose case this is, and the switch between workspaces."""

from collections.abc import Sequence

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QToolBar, QToolButton

from caselight.review.wording import person_name
from caselight.ui.widgets import STRETCH, ElidedLabel, holding, label, row
from caselight.ui.workbench import Workbench


class Header(QToolBar):
    def __init__(self, workbench: Workbench, workspaces: Sequence[QAction]) -> None:
        super().__init__("Header", movable=False)
        self.setObjectName("Header")
        self._workbench = workbench
        self.identity = ElidedLabel("heading")
        self.synthetic = label("Synthetic", "badge")
        self.switches = [QToolButton() for _ in workspaces]
        for switch, action in zip(self.switches, workspaces, strict=True):
            switch.setDefaultAction(action)
            switch.setProperty("role", "workspace")
        grid = QGridLayout()
        grid.setContentsMargins(4, 0, 4, 0)
        grid.addLayout(row(self.synthetic, self.identity, STRETCH), 0, 0)
        grid.addLayout(row(*self.switches, spacing=2), 0, 1)
        grid.addLayout(row(STRETCH, label("Research use only", "muted")), 0, 2)
        grid.setColumnStretch(0, 1)
        grid.setColumnStretch(2, 1)
        self.addWidget(holding(grid))
        workbench.changed.connect(self._show_case)
        self._show_case()

    def _show_case(self) -> None:
        case, document = self._workbench.case, self._workbench.document
        parts = [person_name(case.patient), case.patient.id] if case.patient else []
        parts.append(document.name if document else "")
        self.identity.setText("  ·  ".join(dict.fromkeys(filter(None, parts))))
        self.synthetic.setVisible(case.is_synthetic)
