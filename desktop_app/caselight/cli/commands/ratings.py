from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from caselight.cli.options import AsJson
from caselight.cli.output import print_json, terminal_progress


def command(
    paths: Annotated[list[Path], Argument(metavar="PATH…", help="Cases, or folders of them.")],
    out: Annotated[
        Path | None, Option(metavar="TABLE", help="Write every record as CSV or Excel.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Summarise clinicians' ratings and overrides, and the scores recorded in silent mode.

    Example: caselight ratings study --out ratings.xlsx
    """
    from caselight.review.plausibility import judged_in, record_row, summarise

    with terminal_progress("Reading") as progress:
        judged = judged_in(paths, progress)
    summaries = summarise(record for records in judged.values() for record in records)
    rows = [{"case": path.stem, **record_row(r)} for path, own in judged.items() for r in own]
    if out:
        from pandas import DataFrame

        from caselight.tables.writing import write_table

        write_table(DataFrame(rows), out)
    if as_json:
        models = [{**asdict(each), "meets_bar": each.meets_bar} for each in summaries]
        print_json({"models": models, "records": rows})
    else:
        print("\n".join(line for each in summaries for line in each.lines()) or "Nothing is rated.")
