import subprocess
import sys

import numpy as np
import pytest

from caselight.runtime.errors import InputError
from caselight.runtime.files import atomic_path, free_path
from caselight.runtime.fingerprint import fingerprint


def test_fingerprints_tell_apart_what_looks_alike():
    alike = [
        ("ab", "c"),
        ("a", "bc"),
        (("ab",), "c"),
        (1,),
        ("1",),
        (True,),
        (np.zeros((2, 3)),),
        (np.zeros((3, 2)),),
        (np.zeros((2, 3), np.int64),),
    ]
    assert len({fingerprint(*parts) for parts in alike}) == len(alike)


def test_a_fingerprint_is_the_same_in_another_process():
    value = "{'b': {'x', 'y', 'z'}, 'a': 0.1}"
    program = f"from caselight.runtime.fingerprint import *; print(fingerprint({value}))"
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.strip() == fingerprint({"a": 0.1, "b": {"z", "y", "x"}})


def test_a_failed_export_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "table.csv"
    target.write_text("old")
    with (
        pytest.raises(InputError, match=r"table\.csv cannot be written"),
        atomic_path(target) as path,
    ):
        path.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("table.csv", "old")]


def test_a_name_from_a_header_stays_inside_its_folder(tmp_path):
    first = free_path(tmp_path, "../../P/1", ".txt")
    first.touch()
    assert first.parent == tmp_path
    assert free_path(tmp_path, "../../P/1", ".txt").name == f"{first.stem} (2).txt"


def test_a_file_given_as_the_folder_is_named(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="out is not a folder"), atomic_path(tmp_path / "out/a"):
        pass
