"""A case that is open for editing: one undo history, and every edit saved as it is made."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout
from psygnal import Signal

from caselight.cases.case import Case
from caselight.cases.file import check_case, read_case, save_changes, write_case
from caselight.runtime.errors import InputError

UNDO_STEPS = 500


@dataclass(frozen=True, slots=True)
class Step:
    """An edit's name, and the case on its far side."""

    label: str
    case: Case


class CaseDocument:
    """Holds the file's lock until closed, so that nothing else can overwrite the work."""

    changed = Signal()

    def __init__(self, path: Path, case: Case, lock: FileLock | None) -> None:
        self.path = path
        self.case = case
        self.past: deque[Step] = deque(maxlen=UNDO_STEPS)
        self.future: list[Step] = []
        self.save_problem = ""
        """Why the file lags behind ``case``. The next edit tries again, and loses nothing."""
        self._saved = case
        self._lock = lock

    @classmethod
    def open(cls, path: Path) -> Self:
        path = path.resolve()
        check_case(path)  # Refuse what is not a case before leaving a lock beside it.
        lock = _take_lock(path)
        with _released_on_error(lock):
            return cls(path, read_case(path), lock)

    @classmethod
    def create(cls, path: Path, case: Case) -> Self:
        path = path.resolve()
        return cls(path, case, _write_locked(case, path))

    @property
    def name(self) -> str:
        return self.path.stem

    def edit(self, label: str, case: Case) -> None:
        if case is not self.case:
            self.past.append(Step(label, self.case))
            self.future.clear()
            self._become(case)

    def amend(self, case: Case) -> None:
        """Extend the last edit, as the next keystroke does. If that cancels it, the step goes."""
        if self.past and case == self.past[-1].case:
            case = self.past.pop().case
        self._become(case)

    def log(self, *records: object) -> None:
        """Add what the program observed. It is no edit, so undo and redo leave it in place."""
        for steps in (self.past, self.future):
            for place in range(len(steps)):
                steps[place] = Step(steps[place].label, steps[place].case.put(*records))
        self._become(self.case.put(*records))

    def undo(self) -> None:
        if self.past:
            step = self.past.pop()
            self.future.append(Step(step.label, self.case))
            self._become(step.case)

    def redo(self) -> None:
        if self.future:
            step = self.future.pop()
            self.past.append(Step(step.label, self.case))
            self._become(step.case)

    def save_as(self, path: Path) -> None:
        """Go on in another file. The history comes along."""
        path = path.resolve()
        if path == self.path and self._lock:
            write_case(self.case, path)
        else:
            lock = _write_locked(self.case, path)
            self.close()
            self.path, self._lock = path, lock
        self._saved, self.save_problem = self.case, ""
        self.changed.emit()

    def close(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None

    def _become(self, case: Case) -> None:
        self.case = case
        try:
            if not self._lock:
                raise InputError(f"{self.path} cannot be written: its folder is read-only.")
            save_changes(self._saved, case, self.path)
        except InputError as error:
            self.save_problem = str(error)
        else:
            self._saved, self.save_problem = case, ""
        self.changed.emit()


def _take_lock(path: Path) -> FileLock | None:
    """None in a folder that cannot be written. The system frees the lock if the process dies."""
    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{path} is open in another window. Close it there first.") from None
    except OSError:
        return None
    return lock


def _write_locked(case: Case, path: Path) -> FileLock | None:
    lock = _take_lock(path)
    with _released_on_error(lock):
        write_case(case, path)
    return lock


@contextmanager
def _released_on_error(lock: FileLock | None) -> Iterator[None]:
    try:
        yield
    except InputError:
        if lock:
            lock.release()
        raise
