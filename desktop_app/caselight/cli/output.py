"""Results go to standard output, and progress to standard error."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from caselight.runtime.progress import Progress


def print_json(document: object) -> None:
    print(json.dumps(_plain(document), indent=2, allow_nan=False, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, title=Text(title) if title else None, title_justify="left")
    for name in header:
        table.add_column(Text(name), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


@contextmanager
def terminal_progress(description: str) -> Iterator[Progress]:
    """A bar where standard error is a terminal; elsewhere, a line for each new step."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress as Bars

        with Bars(console=Console(stderr=True), transient=True) as bars:
            bar = bars.add_task(escape(description), total=1)
            yield Progress(
                lambda done, step: bars.update(
                    bar, completed=done, description=escape(step) or None
                )
            )
        return
    said = {""}

    def say(_: float, step: str) -> None:
        if step not in said:
            said.add(step)
            print(step, file=sys.stderr)

    yield Progress(say)


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _cell(value: object) -> str:
    value = _plain(value)
    if value is None:
        return "–"
    return f"{value:.5g}" if isinstance(value, float) else str(value)
