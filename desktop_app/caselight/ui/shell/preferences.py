"""What the window remembers between starts: its layout and the recent cases."""

import getpass
from pathlib import Path

from PySide6.QtCore import QSettings

from caselight.runtime.files import own_folder

RECENT_COUNT = 8


def preferences() -> QSettings:
    return QSettings(str(own_folder("config") / "window.ini"), QSettings.Format.IniFormat)


def reader_name() -> str:
    return str(preferences().value("reader", "")) or getpass.getuser()


def recent_cases() -> list[Path]:
    paths = map(Path, str(preferences().value("recent", "")).splitlines())
    return [path for path in paths if path.is_file()]


def remember_case(path: Path) -> None:
    paths = list(dict.fromkeys([path, *recent_cases()]))[:RECENT_COUNT]
    preferences().setValue("recent", "\n".join(map(str, paths)))
