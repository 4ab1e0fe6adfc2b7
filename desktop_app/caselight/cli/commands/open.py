from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit

from caselight.cli.window import has_display
from caselight.runtime.errors import InputError


def command(
    context: Context,
    paths: Annotated[list[Path] | None, Argument(help="Cases, folders, images or slides.")] = None,
) -> None:
    """Open the window. This is also what caselight does with no command.

    Example: caselight exports/patient-17
    """
    for path in paths or ():
        if not path.exists():
            raise InputError(f"{path} is neither a command nor a file. See caselight --help.")
    if not has_display():
        raise InputError("The window needs a display. The commands in caselight --help do not.")
    raise Exit(context.obj(paths or (), False))
