from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Exit, Option

from caselight.cli.options import AsJson
from caselight.cli.output import print_json, print_table, terminal_progress
from caselight.cli.scores import print_scores, score_document
from caselight.cli.window import has_display

if TYPE_CHECKING:
    from caselight.review.demo import Reviewed

_SHOWN = {"volume_ml": "Volume (mL)", "suv_max": "SUVmax", "suv_mean": "SUVmean"}


def command(
    context: Context,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="With no window, write the cases and their reports here."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make two synthetic cases and open them. With no display, review them here instead.

    Example: caselight demo --out demo
    """
    if out is None and not as_json and has_display():
        raise Exit(context.obj((), True))
    from caselight.review.demo import DEMO_TITLES, review_demo

    with terminal_progress("Reviewing the demo") as progress:
        reviews = [review_demo(name, out, progress) for name in DEMO_TITLES]
    if as_json:
        print_json({"cases": [_document(review) for review in reviews]})
        return
    for title, review in zip(DEMO_TITLES.values(), reviews, strict=True):
        rows = [[m["time_point"], m["name"], *map(m.get, _SHOWN)] for m in _measurements(review)]
        print_table(["Time point", "Structure", *_SHOWN.values()], rows, f"{title} (Synthetic)")
        print_scores([score for score in review.scores if score.fits])
        print(f"Saved as {review.path}, with its report {review.report.path}\n")


def _document(review: "Reviewed") -> dict[str, object]:
    return {
        "path": review.path,
        "report": review.report.path,
        "synthetic": review.case.is_synthetic,
        "structures": _measurements(review),
        "scores": [score_document(score) for score in review.scores],
    }


def _measurements(review: "Reviewed") -> list[dict[str, object]]:
    names = {point.id: point.name for point in review.case.time_points}
    return [
        {"time_point": names[structure.time_point_id], "name": structure.name, **quantities}
        for structure, quantities in review.measured
    ]
