import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from caselight.cli.options import AsJson, OutFolder, StatedUnits
from caselight.cli.output import print_json, print_table, terminal_progress
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path, protect_sources

if TYPE_CHECKING:
    from caselight.registration.checks import Check
    from caselight.registration.result import Registration

FAILED = 1
Triple = tuple[float, float, float]
Corners = tuple[float, float, float, float, float, float]


def command(
    fixed: Annotated[Path, Argument(help="The image that stays in place.")],
    moving: Annotated[Path, Argument(help="The image to align to it.")],
    out: OutFolder,
    rigid: Annotated[bool, Option("--rigid", help="Stop before the B-spline.")] = False,
    box: Annotated[
        Corners | None,
        Option(metavar="X0 Y0 Z0 X1 Y1 Z1", help="Match only this cuboid of FIXED, in LPS mm."),
    ] = None,
    nudge: Annotated[
        Triple, Option(metavar="X Y Z", help="Shift MOVING from the automatic start, in LPS mm.")
    ] = (0, 0, 0),
    metric: Annotated[
        Literal["auto", "ncc", "mi"], Option(help="Correlation or mutual information.")
    ] = "auto",
    fixed_series: Annotated[str | None, Option(metavar="UID", help="One of several.")] = None,
    moving_series: Annotated[str | None, Option(metavar="UID", help="One of several.")] = None,
    units: StatedUnits = None,
    as_json: AsJson = False,
) -> None:
    """Align MOVING to FIXED, rigid then B-spline.

    Writes transform.h5 (from fixed points to moving points), warped.nii.gz and quality.json. A
    failed registration leaves only quality.json, and exits with status 1.

    Example: caselight register pre/ct post/ct --out aligned --box -90 -80 -400 90 100 -250
    """
    from caselight.imaging.geometry import Box
    from caselight.imaging.loading import find_series, load_series
    from caselight.imaging.volume_files import write_volume
    from caselight.registration.checks import transform_checks, voxel_tolerance_mm, write_transform
    from caselight.registration.register import register
    from caselight.registration.result import Metric, RegistrationSettings
    from caselight.registration.warping import as_stored, volume_to_fixed

    settings = RegistrationSettings(box and Box.around(box), rigid, nudge, metric=Metric(metric))
    outputs = transform, warped, quality = [
        out / name for name in ("transform.h5", "warped.nii.gz", "quality.json")
    ]
    with terminal_progress("Registering") as progress:
        series = [
            find_series(*at, units) for at in ((fixed, fixed_series), (moving, moving_series))
        ]
        for path in outputs:
            protect_sources(path, [fixed, moving, *series[0].paths, *series[1].paths])
        first = load_series(series[0], progress.part(0, 0.2))
        second = load_series(series[1], progress.part(0.2, 0.4))
        try:
            result = register(first, second, settings, progress.part(0.4, 0.7))
        except InputError as error:
            raise InputError(f"{moving} cannot be registered to {fixed}. {error}") from error
        checks = transform_checks(result, voxel_tolerance_mm(first.grid, second.grid))
        document = _document(result, checks)
        with atomic_path(quality) as scratch:
            scratch.write_text(json.dumps(document, indent=2), encoding="utf-8")
            if result.failed:
                # An earlier run's files would pass for this one's.
                transform.unlink(missing_ok=True)
                warped.unlink(missing_ok=True)
            else:
                progress.update(0.7, "Warping the moving image")
                write_volume(as_stored(volume_to_fixed(second, result, first.grid), second), warped)
                write_transform(result, transform)
    for path, each in zip((fixed, moving), series, strict=True):
        for note in each.notes:
            print(f"{path}: {note}", file=sys.stderr)
    if as_json:
        print_json(document)
    else:
        _print_summary(result, checks)
    if result.failed:
        print(f"caselight: The registration failed. {result.reason}", file=sys.stderr)
        raise Exit(FAILED)


def _document(result: "Registration", checks: "list[Check]") -> dict[str, object]:
    return {
        "status": "failed" if result.failed else "ok",
        "reason": result.reason or None,
        **asdict(result.quality),
        "metric": result.metric,
        "deformable": result.spline is not None,
        "rotation_degrees": result.rigid.angle_degrees,
        "box": result.box and [*result.box.low_mm, *result.box.high_mm],
        "checks": [asdict(check) for check in checks],
    }


def _print_summary(result: "Registration", checks: "list[Check]") -> None:
    quality, verdicts = result.quality, {True: "within", False: "outside", None: ""}
    rows = [
        ("Correlation", quality.ncc, "", "", ""),
        ("Detail match", quality.detail_match, "", "", ""),
        ("Overlap", 100 * quality.overlap, "%", "", ""),
        ("Rotation", result.rigid.angle_degrees, "°", "", ""),
        ("Greatest deformation", quality.max_deformation_mm, "mm", "", ""),
        *((c.name, c.value, c.unit, c.tolerance, verdicts[c.passed]) for c in checks),
        ("CPU time", quality.cpu_seconds, "s", "", ""),
    ]
    print_table(
        ("Figure", "Value", "Unit", "TG-132", ""),
        [(name, round(value, 3), *rest) for name, value, *rest in rows],
        "Failed" if result.failed else "Registered",
    )
