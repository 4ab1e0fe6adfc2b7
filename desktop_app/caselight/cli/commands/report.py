import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from caselight.cli.options import AsJson
from caselight.cli.output import print_json, terminal_progress


def command(
    case: Annotated[Path, Argument(help="A .caselight file.")],
    out: Annotated[Path, Option(metavar="F.pdf", help="The report.")],
    anonymous: Annotated[
        bool, Option("--anonymous", help="Leave out identity and free text, and shift the dates.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write a case's report as a PDF, computing what is missing.

    Example: caselight report 17.caselight --out 17.pdf --anonymous
    """
    from caselight.cases.file import read_case
    from caselight.review.report.writing import write_report
    from caselight.runtime.files import protect_sources

    protect_sources(out, [case])
    with terminal_progress("Writing the report") as progress:
        report = write_report(read_case(case), out, anonymous, progress)
    if as_json:
        print_json({"path": report.path, "pages": report.pages, "warnings": report.warnings})
        return
    for warning in report.warnings:
        print(warning, file=sys.stderr)
    print(f"Wrote {report.path} ({report.pages} page{'s' * (report.pages > 1)}).")
