"""The ``attention`` command."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from caselight.cli.options import AsJson, OutFolder
from caselight.cli.output import print_json, print_table, terminal_progress
from caselight.runtime.errors import InputError

if TYPE_CHECKING:
    from caselight.models.contract import RiskModel
    from caselight.models.sources import SlideBag
    from caselight.pathology.bag import Attention, Bag
    from caselight.pathology.mil import Task

_TRAINING = "With --train: "


def command(
    out: OutFolder,
    slides: Annotated[
        list[Path] | None,
        Argument(metavar="SLIDE...", help="One specimen's slides, pictures or HDF5 features."),
    ] = None,
    mpp: Annotated[float | None, Option(help="Microns per pixel, overruling the files.")] = None,
    model: Annotated[
        str, Option(metavar="ID", help="A model's ID, or a folder that --train wrote.")
    ] = "morphology",
    top: Annotated[int, Option(min=1, help="How many patches at each end.")] = 10,
    features: Annotated[
        bool, Option("--features", help="Also write HDF5 features for CLAM and TRIDENT.")
    ] = False,
    encoder: Annotated[
        str,
        Option(
            metavar="ID|FOLDER",
            help="The encoder to train with, or that made CLAM's features. A folder is installed.",
        ),
    ] = "",
    tile_size: Annotated[
        int | None, Option(min=1, help="Level-0 pixels a tile, for features that do not say.")
    ] = None,
    train: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Train a model on a table with patient and slide columns."),
    ] = None,
    outcome: Annotated[str, Option(metavar="COL", help=f"{_TRAINING}the outcome.")] = "outcome",
    time: Annotated[
        str | None, Option(metavar="COL", help=f"{_TRAINING}follow-up, for a Cox loss.")
    ] = None,
    grade: Annotated[bool, Option("--grade", help=f"{_TRAINING}the outcome is a grade.")] = False,
    seed: Annotated[int, Option(min=0, help=f"{_TRAINING}the seed of the folds.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Score one specimen's slides, and write heatmaps, patches and tiles.csv. Or train a model.

    Example: caselight attention core1.svs core2.svs --out review

    Example: caselight attention --train cohort.csv --outcome relapse --time years --out model
    """
    from caselight.pathology.feature_files import UnstatedError

    if bool(slides) == bool(train):
        raise InputError("Give slides to score, or --train with a table.")
    if grade and time:
        raise InputError("Give --grade or --time, not both.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. --out needs a folder.")
    encoder = _encoder_id(encoder)
    try:
        if train:
            task: Task = "survival" if time else "grade" if grade else "class"
            _train(train, task, outcome, time, encoder, mpp, tile_size, seed, out, as_json)
        else:
            _score(slides or [], model, encoder, mpp, tile_size, top, features, out, as_json)
    except UnstatedError as error:
        raise InputError(f"{error} The options are --encoder, --tile-size and --mpp.") from error


def _score(
    paths: list[Path],
    model: str,
    encoder: str,
    mpp: float | None,
    tile_size: int | None,
    top: int,
    with_features: bool,
    out: Path,
    as_json: bool,
) -> None:
    from caselight.models.contract import Provenance
    from caselight.models.discovery import find_model
    from caselight.pathology.feature_files import write_features
    from caselight.pathology.gallery import highest, lowest
    from caselight.pathology.patch_export import tile_row, write_tiles
    from caselight.pathology.specimen import specimen_files
    from caselight.rendering.heatmap_export import export_review

    scorer = find_model(model)
    wanted, attend = _applied(scorer)
    if encoder and encoder != wanted.encoder:
        raise InputError(f"{model} reads features from {wanted.encoder}, not from {encoder}.")
    files = specimen_files(paths, mpp)
    simulated = scorer.card.provenance is Provenance.SIMULATED
    if simulated and not (files.slides and all(slide.synthetic for slide in files.slides)):
        raise InputError(
            f"{model} was fitted on simulated data, so it scores only synthetic slides."
        )
    for path, reason in files.skipped:
        print(f"Skipped {path.name}: {reason}", file=sys.stderr)
    with terminal_progress("Scoring") as progress:
        encoder = wanted.encoder if files.slides else encoder
        bag = files.bag(encoder, wanted.tiling, progress.part(0, 0.95), tile_size)
        attention = attend(bag)
        names = files.names()
        if files.slides:
            export_review(attention, files.slides, out, top, progress.part(0.95, 1))
        else:
            write_tiles(attention, names, out / "tiles.csv")
        stems = {slide: Path(name).stem for slide, name in names.items()}
        labels = stems if len({stem.casefold() for stem in stems.values()}) == len(stems) else names
        for slide in files.slides if with_features else ():
            write_features(bag, slide, out / "features" / f"{labels[slide.id]}.h5")
    scored = {tile.slide for tile in bag.tiles}
    for name in (name for slide, name in names.items() if slide not in scored):
        print(f"{name} has no usable tissue, and takes no part in the score.", file=sys.stderr)
    galleries = {
        end: [
            tile_row(patch.tile, names) | {"attention": patch.attention, "evidence": patch.evidence}
            for patch in pick(attention, top)
        ]
        for end, pick in (("top", highest), ("bottom", lowest))
    }
    summary = {"score": attention.score, "tiles": len(bag.tiles), "left_out": len(bag.left_out)}
    synthetic = any(slide.synthetic for slide in files.slides)
    if scorer.has_seen({one.name: bag for one in scorer.inputs if not one.optional}):
        print("Apparent: the model was trained on this patient.", file=sys.stderr)
    if as_json:
        print_json(summary | {"synthetic": synthetic} | galleries)
        return
    tiles = f"{len(bag.tiles):,} tile{'s' * (len(bag.tiles) > 1)}"
    if files.slides:
        tiles += f"; {len(bag.left_out):,} left out for ink or blur"
    print(
        f"{'Synthetic. ' * synthetic}Score {attention.score:.2f} from {tiles}. Research use only."
    )
    for rows, title in zip(galleries.values(), ("Highest", "Lowest"), strict=True):
        print_table(list(rows[0]), [list(row.values()) for row in rows], f"{title} attention")


def _applied(model: "RiskModel") -> "tuple[SlideBag, Callable[[Bag], Attention]]":
    """What the model reads, and the function that applies it."""
    from caselight.models.contract import OutOfScopeError
    from caselight.models.sources import SlideBag

    needed = [one for one in model.inputs if not one.optional]
    if len(needed) != 1 or not isinstance(source := needed[0].source, SlideBag):
        raise InputError(f"{model.id} does not score slides alone. Use caselight score on a case.")

    def attend(bag: "Bag") -> "Attention":
        try:
            attention = model.explain({needed[0].name: bag}).attention
        except OutOfScopeError as error:
            raise InputError(str(error)) from error
        if attention is None:
            raise InputError(f"{model.id} gives no attention map.")
        return attention

    return source, attend


def _train(
    table: Path,
    task: "Task",
    outcome: str,
    time: str | None,
    encoder: str,
    mpp: float | None,
    tile_size: int | None,
    seed: int,
    out: Path,
    as_json: bool,
) -> None:
    from caselight.models.attention import saved_training
    from caselight.models.discovery import MODEL_FILE
    from caselight.models.saved import write_model
    from caselight.pathology.mil_training import train
    from caselight.pathology.training_table import labelled_bags, read_specimens, write_held_out

    held_out, path = out / "held-out.csv", out / MODEL_FILE
    if table.resolve() == held_out.resolve():
        raise InputError(f"{table} would be overwritten. Choose another folder for --out.")
    specimens, dropped = read_specimens(table, task, outcome, time, mpp)
    with terminal_progress("Training") as progress:
        cohort = labelled_bags(specimens, encoder, tile_size, progress.part(0, 0.8))
        trained = train(cohort, task, seed, progress.part(0.8, 1))
    synthetic = any(slide.synthetic for one in specimens for slide in one.files.slides)
    saved = saved_training(trained, outcome, synthetic)
    write_held_out(trained, specimens, held_out)
    write_model(saved, path)
    if as_json:
        found = trained.validation
        validation = {"metric": trained.metric, "value": found.value, "ci": (found.low, found.high)}
        print_json(
            {"path": path, "n": trained.patients, "dropped": dropped, "validation": validation}
        )
        return
    print_table(("Model", saved.card.title), saved.card.rows())
    print(f"Rows without an outcome: {dropped}. To use it in cases: caselight models {path} --add")


def _encoder_id(name: str) -> str:
    from caselight.pathology.encoder_files import install_encoder

    return install_encoder(Path(name)).id if name and Path(name).is_dir() else name
