"""The current view as napari layers."""

from caselight.imaging.volume import Volume
from caselight.rendering import napari_layers
from caselight.rendering.napari_layers import LayerData
from caselight.rendering.scales import scale_of
from caselight.review.aligning import contouring_grid, linked_point
from caselight.review.attending import map_task
from caselight.review.images import volume_task
from caselight.review.results import Task
from caselight.runtime.progress import Progress
from caselight.ui.canvas.napari_window import NapariWindow
from caselight.ui.hand_over.return_panel import ReturnPanel
from caselight.ui.workbench import Workbench
from caselight.ui.workspaces.petct.view import Images, View
from caselight.ui.workspaces.slides.pane import SlidePane
from caselight.ui.workspaces.slides.view import slide_view

_TITLE = "Opening in napari"


def send_scans(workbench: Workbench) -> None:
    """The current time point as it was scanned, with its visible structures."""
    case, point, document = workbench.case, workbench.time_point, workbench.document
    if point is None or document is None:
        return
    look, selected = View.of(workbench).look, workbench.structure
    anatomy, pet = case.anatomy(point), case.pet(point)
    scans = [series for series in (anatomy, pet) if series]
    hidden = {Images.PET: anatomy, Images.ANATOMY: pet}.get(look.images) if scans[1:] else None
    structures = [structure for structure in case.structures_at(point) if structure.visible]
    at, centre_mm = look.crosshair, contouring_grid(case, point).centre_mm
    point_mm = linked_point(case, at.point_mm, at.time_point, point) if at else centre_mm

    def prepare(_: Progress, *volumes: Volume) -> list[LayerData]:
        layers = []
        for series, volume in zip(scans, volumes, strict=True):
            name = f"{'PET' if series is pet else series.modality or 'Image'} ({series.units})"
            layer = napari_layers.volume_layer(volume, name, look.windows.get(scale_of(series)))
            layers.append(napari_layers.shown(layer, series is not hidden))
        return layers + napari_layers.structure_layers(structures)

    def show(layers: list[LayerData]) -> None:
        window = NapariWindow(_window_title(workbench, point.name), layers)
        window.show_point(point_mm)
        if selected in structures:
            window.select(len(scans) + structures.index(selected))
        origins = dict(zip(window.layer_ids[len(scans) :], structures, strict=True))
        window.add_panel("Caselight", ReturnPanel(workbench, window, point, scans, origins))

    workbench.compute(Task(_TITLE, (_TITLE,), prepare, tuple(map(volume_task, scans))), show)


def send_slide(workbench: Workbench, pane: SlidePane | None) -> None:
    """The slide last worked on, under its map unless the reader is blinded to that."""
    if (slide := pane.slide if pane else workbench.slide) is None:
        return
    view, file = slide_view(workbench), slide.file
    look, review, microns = view.look, view.review, file.mpp or 1
    camera = pane and ((pane.centre.x() * microns, pane.centre.y() * microns), pane.zoom / microns)

    def prepare(progress: Progress) -> list[LayerData]:
        layers = [napari_layers.slide_layer(file)]
        is_read = review and any(tile.slide == slide.id for tile in review.attention.tiles)
        if review and is_read and look.overlay.kind and not look.is_blinded:
            picture = map_task(review, slide.id, look.overlay.kind, look.threshold).run(progress)
            layers.append(napari_layers.map_layer(picture, file, str(look.overlay), look.opacity))
        return layers

    def show(layers: list[LayerData]) -> None:
        window = NapariWindow(_window_title(workbench, slide.name), layers)
        if camera:
            window.look_at(*camera)

    workbench.run(_TITLE, prepare, show)


def _window_title(workbench: Workbench, shown: str) -> str:
    name = workbench.document.name if workbench.document else ""
    return f"{name} · {shown}{' (Synthetic)' * workbench.case.is_synthetic} – napari"
