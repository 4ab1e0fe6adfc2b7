"""docs/command-line.md against the commands' own help."""

import pkgutil
import re
from pathlib import Path

import pytest

from caselight.cli import commands

PAGE = (Path(__file__).resolve().parents[2] / "docs/command-line.md").read_text("utf-8")
NAMES = [module.name for module in pkgutil.iter_modules(commands.__path__)]
ROWS = re.findall(r"^\| `([a-z]+) (.*?)` \|", PAGE, re.MULTILINE)
SHARED = {"--help", "--json"}
STATED_ONCE = {
    "--series",
    "--units",
    "--structure",
    "--sheet",
    "--out",
    "--register",
    "--radiomics",
}


def options_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def test_the_page_lists_the_commands_that_exist():
    assert {name for name, _ in ROWS} == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_a_commands_row_has_its_options_and_its_help_an_example(caselight, name):
    described, _, listed = caselight(name, "--help").out.partition("Options:")
    assert "Example" in described
    documented = options_in(" ".join(usage for command, usage in ROWS if command == name))
    assert documented <= options_in(listed)
    assert options_in(listed) - documented <= SHARED | STATED_ONCE
