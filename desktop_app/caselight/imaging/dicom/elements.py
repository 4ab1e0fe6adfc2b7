"""A skim of a DICOM file's elements that converts a value only when it is asked for.

Building a pydicom dataset for every slice costs more than reading all the pixels does.
"""

import math
import re
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import TypeAlias

from pydicom import charset
from pydicom.datadict import dictionary_VR, tag_for_keyword
from pydicom.uid import (
    DeflatedExplicitVRLittleEndian,
    ExplicitVRBigEndian,
    ImplicitVRLittleEndian,
)
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32, STANDARD_VR, TEXT_VR_DELIMS, PersonName

from caselight.imaging.limits import MAX_FILE_BYTES

Key: TypeAlias = str | int
Values: TypeAlias = dict[int, "bytes | list[Header]"]

# Times of day alone are enough for SUV, so they are set on this day when no date is given.
UNDATED = "19000101"
UNDEFINED_LENGTH = 0xFFFFFFFF
PIXEL_DATA = 0x7FE00010
_FIRST_PIXEL_TAG = 0x7FE00008
_ITEM, _ITEM_END = 0xFFFEE000, 0xFFFEE00D
_VRS = {vr.value.encode() for vr in STANDARD_VR}
_LONG_VRS = {vr.value.encode() for vr in EXPLICIT_VR_LENGTH_32}
_BINARY_FORMATS = {"US": "H", "UL": "I", "FD": "d", "FL": "f"}
_UNPACKERS = {
    order: tuple(struct.Struct(order + layout).unpack_from for layout in ("HH2sH", "HHI", "I"))
    for order in "<>"
}
_MOMENT = re.compile(r"(\d{8})(\d\d)?(\d\d)?(\d\d(?:\.\d*)?)?")


@dataclass(frozen=True, slots=True)
class Header:
    """Raw values by tag. A value that is absent, empty or malformed reads as nothing."""

    values: Values
    byte_order: str = "<"

    def raw(self, key: Key) -> bytes:
        value = self.values.get(_entry(key)[0])
        return value if isinstance(value, bytes) else b""

    def code(self, key: Key) -> str:
        """A value that DICOM restricts to ASCII."""
        return self.raw(key).strip(b" \0").decode("latin-1")

    def text(self, key: Key) -> str:
        return charset.decode_bytes(self.raw(key), self._encodings(), TEXT_VR_DELIMS).strip(" \0")

    def person(self, key: Key) -> str:
        """A name, whose character set may switch at each of its parts."""
        return str(PersonName(self.raw(key).strip(b" \0")).decode(self._encodings())).rstrip("^=")

    def _encodings(self) -> list[str]:
        return charset.convert_encodings(self.code("SpecificCharacterSet").split("\\"))

    def numbers(self, key: Key) -> tuple[float, ...]:
        raw = self.raw(key)
        try:
            if layout := _entry(key)[1]:
                count = len(raw) // struct.calcsize(layout)
                numbers = struct.unpack(f"{self.byte_order}{count}{layout}", raw)
            else:  # Some exporters write their locale's decimal comma.
                numbers = tuple(map(float, raw.strip(b" \0").replace(b",", b".").split(b"\\")))
        except (ValueError, struct.error):
            return ()
        return numbers if all(map(math.isfinite, numbers)) else ()

    def number(self, key: Key) -> float | None:
        return next(iter(self.numbers(key)), None)

    def moment(self, date_key: Key, time_key: Key | None = None) -> datetime | None:
        """A date-time value, or a date with its time of day."""
        return parse_moment(self.code(date_key), self.code(time_key) if time_key else "")

    def scan_moment(self, date_key: Key, time_key: Key) -> datetime | None:
        """A time of the scan. Where its date was blanked, another of the scan's dates serves."""
        if not (time := self.code(time_key)):
            return None
        days = (*map(self.code, (date_key, "AcquisitionDate", "SeriesDate", "StudyDate")), UNDATED)
        return next(filter(None, (parse_moment(day, time) for day in days)), None)

    def items(self, key: Key) -> list["Header"]:
        value = self.values.get(_entry(key)[0], b"")
        if isinstance(value, list):
            return value
        try:
            return _read_items(value, 0, len(value), self.byte_order)[0]
        except (struct.error, RecursionError):
            return []

    def item(self, *path: Key) -> "Header":
        """The first item down a path of sequences; empty where there is none."""
        header = self
        for key in path:
            header = next(iter(header.items(key)), Header({}))
        return header


@dataclass(frozen=True, slots=True)
class Skim:
    """``data`` is the file, inflated if it was deflated. ``pixel_tag`` is 0 without pixels."""

    header: Header
    data: bytes
    transfer_syntax: str
    is_cut_short: bool = False
    pixel_tag: int = 0
    pixel_start: int = 0
    pixel_length: int = 0


def looks_like_dicom(head: bytes) -> bool:
    """By the magic word or, in a file with no preamble, by a plausible first element."""
    if head[128:132] == b"DICM":
        return True
    return head[:2] in (b"\2\0", b"\x08\0") and (head[4:6] in _VRS or head[5:8] == b"\0\0\0")


def skim(data: bytes) -> Skim:
    """Read as far as the pixels. A damaged file gives the elements before the damage."""
    values: Values = {}
    header, syntax = Header(values), ""
    try:
        start = 132 if data[128:132] == b"DICM" else 0
        start = _read_elements(values, data, start, len(data), "<", stop_tag=0x00030000)
        syntax = header.code("TransferSyntaxUID") or ImplicitVRLittleEndian
        if syntax == DeflatedExplicitVRLittleEndian:
            inflater = zlib.decompressobj(-zlib.MAX_WBITS)
            data, start = inflater.decompress(data[start:], MAX_FILE_BYTES), 0
        order = ">" if syntax == ExplicitVRBigEndian else "<"
        header = Header(values, order)
        start = _read_elements(values, data, start, len(data), order, _FIRST_PIXEL_TAG)
        if start == len(data):
            return Skim(header, data, syntax)
        explicit, implicit, long_length = _UNPACKERS[order]
        group, element, vr, _ = explicit(data, start)
        pixel_start = start + (12 if vr in _LONG_VRS else 8)
        (length,) = long_length(data, pixel_start - 4)
        if length == UNDEFINED_LENGTH:
            end = pixel_start
            while (fragment := implicit(data, end))[:2] == (0xFFFE, 0xE000):
                end += 8 + fragment[2]
            is_cut_short = fragment[:2] != (0xFFFE, 0xE0DD)
        else:
            is_cut_short = pixel_start + length > len(data)
        return Skim(header, data, syntax, is_cut_short, group << 16 | element, pixel_start, length)
    except (struct.error, zlib.error, RecursionError):
        return Skim(header, data, syntax, is_cut_short=True)


def parse_moment(day: str, time: str = "") -> datetime | None:
    """Local time from DICOM's text, old punctuation included. A zone suffix is left out."""
    day = day.replace(".", "") if len(day) == 10 else day
    if match := _MOMENT.match(day + time.replace(":", "")):
        hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
        with suppress(ValueError, OverflowError):
            midnight = datetime(int(day[:4]), int(day[4:6]), int(day[6:8]))
            return midnight + timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return None


def nearest_day(moment: datetime, anchor: datetime) -> datetime:
    """The same time of day, on the day that brings it nearest to the anchor."""
    return moment + timedelta(days=round((anchor - moment) / timedelta(days=1)))


@cache
def _entry(key: Key) -> tuple[int, str]:
    """A key's tag, and its ``struct`` format if it is binary. Private tags are read as text."""
    if isinstance(key, int):
        return key, ""
    if (tag := tag_for_keyword(key)) is None:
        raise KeyError(key)
    return tag, _BINARY_FORMATS.get(dictionary_VR(tag), "")


def _read_elements(
    values: Values, data: bytes, at: int, end: int, order: str, stop_tag: int = _ITEM_END
) -> int:
    explicit, implicit, long_length = _UNPACKERS[order]
    # Some files misstate their syntax, and sequences of unknown VR are implicit inside any file.
    is_explicit = data[at + 4 : at + 6] in _VRS
    while at < end:
        if is_explicit:
            group, element, vr, length = explicit(data, at)
        else:
            group, element, length = implicit(data, at)
            vr = b""
        tag = group << 16 | element
        if tag >= stop_tag:
            break
        if not tag and not length:
            raise struct.error("zeros in place of an element")
        at += 8
        if vr in _LONG_VRS:
            (length,) = long_length(data, at)
            at += 4
        if length == UNDEFINED_LENGTH:
            values[tag], at = _read_items(data, at, None, order, is_pixels=tag == PIXEL_DATA)
        elif at + length <= end:
            values[tag] = data[at : at + length]
            at += length
        else:
            raise struct.error("a value runs past the end")
    return at


def _read_items(
    data: bytes, at: int, end: int | None, order: str, is_pixels: bool = False
) -> tuple[list[Header], int]:
    """Up to ``end``, or to the delimiter. The fragments of an icon's pixels are passed over."""
    items = []
    while end is None or at < end:
        group, element, length = _UNPACKERS[order][1](data, at)
        at += 8
        if group << 16 | element != _ITEM:
            break
        values: Values = {}
        if length == UNDEFINED_LENGTH:
            at = _read_elements(values, data, at, len(data), order) + 8
        else:
            if not is_pixels:
                _read_elements(values, data, at, at + length, order)
            at += length
        items.append(Header(values, order))
    return items, at
