"""Regions to and from QuPath's GeoJSON, and from ASAP's XML.

``origin`` is where the file's (0, 0) lies on the slide: pass ``Slide.scanned_origin`` for QuPath.
"""

import json
import math
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

from caselight.pathology.regions import Path2D, Point, SlideRegion
from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path

_MOST_BYTES = 512 << 20
_Kind = Literal["area", "line", "points"]
_GEOJSON: dict[str, tuple[_Kind, int]] = {
    # The kind of region, and how many lists deep a point lies.
    "Point": ("points", 0),
    "MultiPoint": ("points", 1),
    "LineString": ("line", 1),
    "MultiLineString": ("line", 2),
    "Polygon": ("area", 2),
    "MultiPolygon": ("area", 3),
}
_ASAP: dict[str, _Kind] = {
    "Dot": "points",
    "PointSet": "points",
    "Measurement": "line",
    "Polygon": "area",
    "Rectangle": "area",
    "Spline": "area",
}


def read_regions(path: Path, slide: str, origin: Point = (0, 0)) -> tuple[SlideRegion, ...]:
    """The file's shapes as regions of the slide with this ID."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is larger than the 512 MB that an annotation file may be.")
        content = path.read_bytes()
        if path.suffix.lower() == ".xml":
            return tuple(_from_asap(ElementTree.fromstring(content), slide))
        return tuple(_from_geojson(json.loads(content), {}, slide, origin))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except KeyError as error:
        raise InputError(
            f"{path} is not GeoJSON or ASAP XML: {error} is missing or unknown."
        ) from error
    except (ValueError, TypeError, AttributeError, RecursionError, ElementTree.ParseError) as error:
        raise InputError(f"{path} is not GeoJSON or ASAP XML: {error}.") from error


def write_geojson(regions: Iterable[SlideRegion], path: Path, origin: Point = (0, 0)) -> None:
    """One slide's regions, as a feature collection that QuPath imports."""
    import shapely

    features = []
    for region in regions:
        shape = shapely.transform(region.shape(), lambda points: points - origin)
        if shape.is_empty:
            continue
        parts = shapely.get_parts(shape)
        properties: dict[str, object] = {"objectType": "annotation"}
        if region.name:
            properties["name"] = region.name
        colour = {"color": region.colour} if region.colour else {}
        classified = {"classification": {"name": region.classification, **colour}}
        features.append(
            {
                "type": "Feature",
                "id": str(uuid.uuid5(uuid.NAMESPACE_OID, region.id)),
                "geometry": (parts[0] if len(parts) == 1 else shape).__geo_interface__,
                "properties": properties | (classified if region.classification else colour),
            }
        )
    with atomic_path(path) as target:
        collection = {"type": "FeatureCollection", "features": features}
        target.write_text(json.dumps(collection), encoding="utf-8")


def _from_geojson(
    node: Any, properties: dict[str, Any], slide: str, origin: Point
) -> Iterator[SlideRegion]:
    if isinstance(node, list):
        for item in node:
            yield from _from_geojson(item, properties, slide, origin)
    elif node["type"] == "Feature":
        yield from _from_geojson(
            node["geometry"] or [], node.get("properties") or {}, slide, origin
        )
    elif node["type"] in ("FeatureCollection", "GeometryCollection"):
        members = node["features" if node["type"] == "FeatureCollection" else "geometries"]
        yield from _from_geojson(members, properties, slide, origin)
    elif node["coordinates"]:
        kind, depth = _GEOJSON[node["type"]]
        paths = node["coordinates"]
        for _ in range(depth, 2):
            paths = [paths]
        if depth == 3:
            paths = [ring for polygon in paths for ring in polygon]
        stated = properties.get("classification") or {}
        stated = stated if isinstance(stated, dict) else {"name": stated}
        yield SlideRegion(
            slide,
            kind,
            tuple(_path(points, kind, origin) for points in paths),
            str(properties.get("name") or ""),
            str(stated.get("name") or ": ".join(stated.get("names", ()))),
            _colour(properties.get("color") or stated.get("color") or stated.get("colorRGB")),
        )


def _from_asap(root: ElementTree.Element, slide: str) -> Iterator[SlideRegion]:
    if root.tag != "ASAP_Annotations":
        raise ValueError(f"its root element is {root.tag}")
    for annotation in root.iter("Annotation"):
        kind = _ASAP.get(annotation.attrib["Type"], "area")
        ordered = sorted(annotation.iter("Coordinate"), key=lambda one: int(one.get("Order", 0)))
        # ASAP writes numbers with the computer's own decimal mark.
        points = [[one.attrib[axis].replace(",", ".") for axis in "XY"] for one in ordered]
        group = annotation.get("PartOfGroup", "None")
        if points:
            yield SlideRegion(
                slide,
                kind,
                (_path(points, kind, (0, 0)),),
                annotation.get("Name", ""),
                "" if group == "None" else group,
                _colour(annotation.get("Color")),
            )


def _path(points: Any, kind: _Kind, origin: Point) -> Path2D:
    path = tuple((float(x) + origin[0], float(y) + origin[1]) for x, y, *_ in points)
    if not all(math.isfinite(x + y) for x, y in path):
        raise ValueError("a coordinate is not a finite number")
    return path[:-1] if kind == "area" and len(path) > 1 and path[0] == path[-1] else path


def _colour(stated: Any) -> tuple[int, int, int] | None:
    if isinstance(stated, str) and stated.startswith("#"):
        stated = int(stated[1:7], 16)
    if isinstance(stated, int):
        return stated >> 16 & 255, stated >> 8 & 255, stated & 255
    if isinstance(stated, list):
        red, green, blue = (int(channel) & 255 for channel in stated[:3])
        return red, green, blue
    return None
