"""The ``caselight`` command. Command modules import their libraries only when they run."""

import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

import typer

from caselight.cli import commands
from caselight.cli.window import RunWindow
from caselight.runtime.errors import CaselightError

BAD_INPUT = 2
HELP = """Review a cancer case in one window. For research use only.

With no command, opens the window on the cases, folders, images or slides given.

Example: caselight demo
"""


def main(arguments: Sequence[str] | None = None, run_window: RunWindow | None = None) -> None:
    """The window is handed in, because the two fronts never import each other."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    words = list(sys.argv[1:] if arguments is None else arguments)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    if not words or (words[0] not in names and not words[0].startswith("-")):
        words.insert(0, "open")
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help=HELP)(lambda: None)
    for name in [words[0]] if words[0] in names else names:
        app.command(name)(import_module(f"{commands.__name__}.{name}").command)
    try:
        app(words, prog_name="caselight", obj=run_window)
    except CaselightError as error:
        print(f"caselight: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
