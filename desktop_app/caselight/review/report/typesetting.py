"""From blocks to a PDF. The template gets them as JSON, so no text is ever read as markup."""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib.resources import files
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
import numpy as np
import typst
from PIL import Image

TEMPLATE = "report.typ"


def typeset(document: Mapping[str, object]) -> tuple[bytes, int]:
    """The PDF and its number of pages. Only pictures touch the disk on the way."""
    # DejaVu comes with matplotlib. The system's fonts supply the scripts that it lacks.
    fonts = str(Path(matplotlib.get_data_path(), "fonts", "ttf"))
    with TemporaryDirectory(prefix="caselight-") as folder:
        template, numbers = Path(folder, TEMPLATE), count()
        template.write_bytes((files("caselight_resources") / TEMPLATE).read_bytes())

        def plain(value: object) -> object:
            if is_dataclass(value):
                parts = {part.name: getattr(value, part.name) for part in fields(value)}
                return parts | {"kind": type(value).__name__}
            if isinstance(value, np.ndarray):
                path = Path(folder, f"{next(numbers)}.jpg")
                Image.fromarray(value).save(path, quality=93, subsampling=0)
                return {"file": f"/{path.name}", "aspect": value.shape[0] / value.shape[1]}
            return value.decode() if isinstance(value, bytes) else float(value)  # type: ignore[arg-type]

        # A file name that is not valid Unicode cannot be handed over as it is.
        text = json.dumps(document, default=plain, ensure_ascii=False)
        inputs = {"report": text.encode(errors="replace").decode()}
        compiler = typst.Compiler(str(template), root=folder, font_paths=[fonts], sys_inputs=inputs)
        pdf = compiler.compile(format="pdf")
        assert isinstance(pdf, bytes)
        return pdf, int(compiler.query("<pages>", field="value", one=True))
