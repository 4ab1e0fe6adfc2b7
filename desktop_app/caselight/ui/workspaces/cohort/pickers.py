"""Choosing columns, among thousands, by typing any part of a name."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QEvent, QObject, QStringListModel, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from caselight.review.study.needs import LONG_TABLE_INPUTS
from caselight.review.study.table import StudyTable
from caselight.ui.widgets import STRETCH, ElidedLabel, button, column, label, plain_tip, row

_TICKED, _CLEAR = Qt.CheckState.Checked, Qt.CheckState.Unchecked
_MOST_NAMED = 12


def matching(names: Sequence[str], words: str) -> list[str]:
    """The names that hold every one of the words, in any order."""
    wanted = words.casefold().split()
    return [name for name in names if all(word in name.casefold() for word in wanted)]


class _WheelScrollsTheForm(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if is_wheel := event.type() == QEvent.Type.Wheel:
            event.ignore()
        return is_wheel


def narrow(box: QComboBox) -> QComboBox:
    """A long entry never widens the form, and scrolling past never changes the choice."""
    box.installEventFilter(_WheelScrollsTheForm(box))
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(6)
    return box


def form_layout() -> QFormLayout:
    form = QFormLayout()
    form.setContentsMargins(0, 0, 0, 0)
    form.setVerticalSpacing(5)
    form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return form


class ColumnPicker(QComboBox):
    """One column, or none. ``chosen`` is always a name on offer, or empty."""

    picked = Signal()

    def __init__(self, hint: str = "Choose a column") -> None:
        super().__init__()
        self.chosen = ""
        self._wish: str | None = None
        self._names: list[str] = []
        self._model, self.line = QStringListModel(self), QLineEdit()
        self.setModel(self._model)
        self.setLineEdit(self.line)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setMaxVisibleItems(20)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.line.setPlaceholderText(hint)
        self.line.setStyleSheet("border: none; padding: 0; background: none")
        narrow(self)
        if completer := self.completer():
            completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.activated.connect(self._take)
        self.line.editingFinished.connect(self._take)

    def offer(self, names: Sequence[str], *defaults: str) -> None:
        """The user's choice holds whenever it is on offer; otherwise the first default that is."""
        if is_new := list(names) != self._names:
            self._names = list(names)
            self._model.setStringList(["", *names])
        usual = next((name for name in defaults if name in self._names), "")
        name = self._wish if self._wish in ("", *self._names) else usual
        if is_new or name != self.chosen:
            self._show(name or "")

    def choose(self, name: str) -> None:
        self._wish = name
        self._show(name)

    def _show(self, name: str) -> None:
        self.chosen = name if name in self._names else ""
        self.setCurrentIndex(self._names.index(name) + 1 if self.chosen else 0)
        self.setEditText(self.chosen)
        self.line.setCursorPosition(0)
        self.setToolTip(plain_tip(self.chosen))

    def showPopup(self) -> None:
        longest = max(self._names, key=len, default="")
        self.view().setMinimumWidth(min(520, self.fontMetrics().horizontalAdvance(longest) + 40))
        super().showPopup()

    def _take(self) -> None:
        typed, before = self.currentText(), self.chosen
        alike = matching(self._names, typed)
        exact = [name for name in alike if name.casefold() == typed.strip().casefold()]
        found = [typed] if typed in self._names else exact or alike
        self._show("" if not typed.strip() else found[0] if len(found) == 1 else before)
        if self.chosen != before:
            self._wish = self.chosen
            self.picked.emit()


class ColumnList(QWidget):
    """Several columns. ``chosen`` is in the order in which they were ticked."""

    def __init__(self) -> None:
        super().__init__()
        self._ticked: dict[str, None] = {}
        self._names: list[str] = []
        self.search, self.items, self._count = QLineEdit(), QListWidget(), ElidedLabel("muted")
        self.search.setPlaceholderText("Find columns")
        self.search.setClearButtonEnabled(True)
        self.search.textChanged.connect(self._fill)
        self.items.setUniformItemSizes(True)
        self.items.setMinimumHeight(90)
        self.items.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.items.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.items.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.items.itemPressed.connect(self._toggle)
        self.items.itemDoubleClicked.connect(self._toggle)
        every = button("All", lambda: self.tick([*self._ticked, *self._shown()]), "link")
        none = button("None", lambda: self.tick([]), "link")
        self.setLayout(column(row(self.search, every, none), self.items, self._count, spacing=3))

    @property
    def chosen(self) -> tuple[str, ...]:
        return tuple(self._ticked)

    def offer(self, names: Sequence[str]) -> None:
        if list(names) != self._names:
            self._names = list(names)
            self._ticked = dict.fromkeys(filter(set(names).__contains__, self._ticked))
            self._fill()

    def tick(self, names: Sequence[str]) -> None:
        self._ticked = dict.fromkeys(names)
        self._show_ticks()

    def _shown(self) -> list[str]:
        return matching(self._names, self.search.text())

    def _fill(self) -> None:
        self.items.clear()
        self.items.addItems(self._shown())
        self._show_ticks()

    def _show_ticks(self) -> None:
        for item in map(self.items.item, range(self.items.count())):
            # The whole row toggles, so Qt's own handling of the box is turned off.
            item.setFlags(Qt.ItemFlag.ItemIsEnabled)
            item.setCheckState(_TICKED if item.text() in self._ticked else _CLEAR)
        named = ", ".join(self.chosen[:_MOST_NAMED])
        self._count.setText(f"{len(self._ticked):,} ticked" + (named and f": {named}"))
        self._count.setToolTip(plain_tip(named))

    def _toggle(self, item: QListWidgetItem) -> None:
        others = [name for name in self._ticked if name != item.text()]
        self.tick(others if item.text() in self._ticked else [*others, item.text()])


class MappingForm(QWidget):
    """A column for each input of a model. Those found by their heading need no choice."""

    def __init__(self) -> None:
        super().__init__()
        self.pickers: dict[str, ColumnPicker] = {}
        self._form = form_layout()
        self.setLayout(column(self._form, STRETCH))

    @property
    def chosen(self) -> dict[str, str]:
        """Those that the model would not find by itself."""
        picked = {name: picker.chosen for name, picker in self.pickers.items() if picker.chosen}
        return {name: column for name, column in picked.items() if _key(name) != _key(column)}

    def saved_with(self, stored: Mapping[str, str]) -> dict[str, str]:
        """The study's mapping, with this form's part of it replaced."""
        others = {name: column for name, column in stored.items() if name not in self.pickers}
        return others | self.chosen

    def ask(
        self, found: StudyTable, inputs: Mapping[str, str], long_columns: Sequence[str] = ()
    ) -> None:
        if list(inputs) != list(self.pickers):
            while self._form.rowCount():
                self._form.removeRow(0)
            hint = "From the cases" if any(found.members) else "No column"
            self.pickers = {name: ColumnPicker(hint) for name in inputs}
            for name, caption in inputs.items():
                words = label(caption, wrap=True)
                words.setFixedWidth(132)
                self._form.addRow(words, self.pickers[name])
        by_key = {_key(name): name for name in found.visible}
        for name, picker in self.pickers.items():
            stored = found.study.columns.get(name, "")
            if name in LONG_TABLE_INPUTS:
                picker.offer(long_columns, stored)
                picker.line.setPlaceholderText("By its heading")
            else:
                picker.offer(found.visible, stored, by_key.get(_key(name), ""))


def typed_line(hint: str) -> QLineEdit:
    line = QLineEdit()
    line.setPlaceholderText(hint)
    return line


def _key(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.casefold()))
