"""Messages in plain words above the workspace. They never block."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from caselight.ui.widgets import button, column, empty, icon_button, label, row, set_role
from caselight.ui.workbench import Notice


class NoticeBar(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._choices = row()
        layout = row(self.message, self._choices, icon_button("close", "Dismiss", self.hide))
        layout.setStretch(0, 1)
        self.setLayout(column(layout))
        layout.setContentsMargins(10, 4, 4, 4)
        self.hide()

    def show_notice(self, notice: Notice) -> None:
        empty(self._choices)
        for text, choice in notice.choices.items():
            self._choices.addWidget(button(text, self._dismissing(choice)))
        self.message.setText(notice.text)
        set_role(self, "problem-notice" if notice.is_problem else "notice")
        self.show()

    def withdraw(self, text: str) -> None:
        if text == self.message.text():
            self.hide()

    def drop_complaint(self) -> None:
        """A complaint that offers no way on is outdated by the user's next edit."""
        if self.property("role") == "problem-notice" and not self._choices.count():
            self.hide()

    def _dismissing(self, choice: Callable[[], object]) -> Callable[[], None]:
        def choose() -> None:
            self.hide()
            choice()

        return choose
