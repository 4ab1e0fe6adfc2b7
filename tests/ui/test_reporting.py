import shutil
import subprocess

import pytest

from tests.review.batch_study import write_patient
from tests.ui.contouring import name_file


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")
def test_the_file_menu_writes_a_named_and_an_anonymous_report(user, tmp_path):
    user.drop(write_patient(tmp_path / "patient", "ID4711"))
    user.settle()
    for title, is_named in (("Write a report…", True), ("Write an anonymous report…", False)):
        path = tmp_path / f"{is_named}.pdf"
        name_file(user, path)
        user.choose("File", title)
        user.settle()
        text = subprocess.run(["pdftotext", path, "-"], capture_output=True, text=True).stdout
        assert user.notice == f"Wrote {path.name}."
        assert "GTVp" in text and ("Mustermann" in text) == is_named
