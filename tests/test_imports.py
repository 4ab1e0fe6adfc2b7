"""Jobs import their libraries on several threads at once."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Each imports its own submodules, in circles, as it starts.
EAGER = {"matplotlib", "nibabel", "pandas", "pydicom", "pyqtgraph", "shapely", "torch"}


def entered_by_a_submodule(path):
    nodes = sorted(ast.walk(ast.parse(path.read_text("utf-8"))), key=line_of)
    started = set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package, dot, _ = (getattr(node, "module", None) or node.names[0].name).partition(".")
            if dot and package in EAGER - started:
                yield f"{path.relative_to(ROOT)}: {package}"
            started.add(package)


def line_of(node):
    return getattr(node, "lineno", 0)


def test_a_library_is_imported_before_its_submodules():
    """Only that waits for a thread which is still importing it, and so never sees half of it."""
    sources = [path for root in ("desktop_app", "plugins") for path in (ROOT / root).rglob("*.py")]
    assert sources
    assert [found for path in sources for found in entered_by_a_submodule(path)] == []
