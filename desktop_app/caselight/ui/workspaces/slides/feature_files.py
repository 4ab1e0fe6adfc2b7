"""Importing and exporting tile features, in the HDF5 layouts of CLAM and TRIDENT."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QFileDialog, QSpinBox, QWidget

from caselight.cases.slide_records import ImportedFeatures
from caselight.models.contract import RiskModel
from caselight.models.sources import SlideBag
from caselight.pathology.encoders import find_encoder
from caselight.review.attending import attention_models, slides_read_by, source_of
from caselight.review.feature_exchange import accepted_features, export_features
from caselight.review.imported_features import imports_for
from caselight.review.results import Immediate
from caselight.runtime.errors import InputError
from caselight.runtime.progress import Progress
from caselight.ui.dialogs.choices import form_dialog
from caselight.ui.widgets import label
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.slides.encoders import EncoderPicker
from caselight.ui.workspaces.slides.view import slide_view

FORGET = "Stop using imported features"
Accepted = tuple[list[RiskModel], list[ImportedFeatures]]


def choose_feature_files(parent: QWidget, workbench: Workbench) -> None:
    kinds = "CLAM or TRIDENT features (*.h5 *.hdf5)"
    if names := QFileDialog.getOpenFileNames(parent, "Import tile features", filter=kinds)[0]:
        import_features(parent, workbench, [Path(name) for name in names])


def import_features(
    parent: QWidget,
    workbench: Workbench,
    paths: Sequence[Path],
    encoder: str = "",
    tile_size_px: int | None = None,
) -> None:
    if not (case := workbench.case).slides:
        workbench.complain("These are tile features. Open the slides that they are of first.")
        return

    def read(_: Progress) -> Accepted | InputError:
        from caselight.pathology.feature_files import UnstatedError

        try:
            return accepted_features(case, paths, encoder, tile_size_px)
        except UnstatedError as error:
            return error

    def add(found: Accepted | InputError) -> None:
        if not isinstance(found, InputError):
            _use(workbench, *found)
        elif answer := _ask_what_made(parent, str(found), encoder):
            import_features(parent, workbench, paths, *answer)

    workbench.run("Reading tile features", read, add)


def forget_features(workbench: Workbench) -> None:
    workbench.edit("dropping imported features", replace(workbench.case, imported_features=()))


def export_feature_files(parent: QWidget, workbench: Workbench, model: RiskModel | None) -> None:
    if model is None:
        return
    case, source = workbench.case, source_of(model)
    picker = EncoderPicker(workbench, source.encoder)
    about = "Writes an HDF5 file for each slide of the scored specimen, without the excluded tiles."
    with form_dialog(parent, "Export tile features", label(about, wrap=True), picker) as dialog:
        if not dialog.exec():
            return
        chosen = picker.currentData()
    if chosen != source.encoder:
        source = SlideBag(chosen, find_encoder(chosen).tiling, source.specimen)
    if folder := QFileDialog.getExistingDirectory(parent, "Export the features into"):
        known = workbench.live.known()
        workbench.run(
            "Exporting tile features",
            lambda progress: export_features(
                case, Immediate(progress, known), source, Path(folder)
            ),
            lambda written: workbench.tell(f"Exported to {written}."),
            outlives_case=True,
        )


def _use(workbench: Workbench, models: list[RiskModel], records: list[ImportedFeatures]) -> None:
    kept = (one for one in records if workbench.case.slide(one.slide))
    workbench.edit("importing tile features", workbench.case.put(*kept))
    case, view = workbench.case, slide_view(workbench)
    model = next((one for one in models if one.id == view.look.model_id), models[0])
    view.change(model_id=model.id)
    if imports_for(case, slides_read_by(model, case), source_of(model)):
        workbench.tell(f"{model.card.title} now reads the imported features.")
    else:
        workbench.tell("They will be read once every slide of the scored specimen has its file.")


def _ask_what_made(parent: QWidget, lack: str, encoder: str) -> tuple[str, int | None] | None:
    names = QComboBox(editable=True)
    names.addItems(sorted({source_of(model).encoder for model in attention_models()}))
    names.setCurrentText(encoder)
    size = QSpinBox(maximum=100_000, suffix=" px")
    size.setSpecialValueText("As the file says")
    fields = label("Encoder"), names, label("A tile's side at full resolution"), size
    with form_dialog(parent, "Import tile features", label(lack, wrap=True), *fields) as dialog:
        return (names.currentText().strip(), size.value() or None) if dialog.exec() else None
