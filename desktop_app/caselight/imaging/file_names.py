"""What the names of volume files say, since their headers hold no date and name no partner."""

import re
from collections import Counter

from caselight.imaging.series import Series

_VISITS = (
    r"pre|pre(rt|tx|op|treatment)|baseline|bl|before",
    r"mid|mid(rt|tx|treatment)|interim|during",
    r"post|post(rt|tx|op|treatment)|follow|followup|fu|after",
)


def visit_order(series: Series) -> tuple[object, ...]:
    """Pre, mid and post in that order, by the file's name or else its folder's; 2 before 10."""
    path = series.paths[0]
    visits = (
        visit
        for name in (path.name, path.parent.name)
        for word in _words(name)
        for visit, pattern in enumerate(_VISITS)
        if re.fullmatch(pattern, word)
    )
    return next(visits, 1), [
        word.zfill(20) if word.isdigit() else word for word in _words(str(path))
    ]


def likeness(one: Series, other: Series) -> int:
    """How many words and numbers two files' names share. DICOM needs no such help."""
    if one.is_dicom or other.is_dicom:
        return 0
    ours, theirs = (Counter(_words(each.paths[0].name)) for each in (one, other))
    return (ours & theirs).total()


def _words(name: str) -> list[str]:
    name = re.sub(r"\.(nii(\.gz)?|nrrd|nhdr|mh[ad])$", "", name, flags=re.IGNORECASE)
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
