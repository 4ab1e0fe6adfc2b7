"""Whole studies, on a real ``dask scheduler`` with workers, and on local ones. All on loopback."""

import csv
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from distributed import Client

from caselight.cases.document import CaseDocument
from caselight.cases.file import read_case, write_case
from caselight.review import batch_cluster
from caselight.review.batch import BatchOptions, run_batch
from caselight.review.building import Recipe, build_case
from caselight.runtime.errors import CancelledError
from caselight.runtime.progress import SILENT, Progress
from tests.review.batch_study import TUMOUR_ML, write_patient
from tests.ui.studies import HOT_SUV

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# Every process of the run notes the addresses that it uses, and is stopped short of any other.
WATCH_SOCKETS = """
import os, sys

def watch(event, arguments):
    if event in ("socket.bind", "socket.connect") and isinstance(arguments[1], tuple):
        with open(os.environ["SOCKETS"], "a") as log:
            print(event, arguments[1][0], file=log)
        if arguments[1][0] not in ("127.0.0.1", "::1"):
            raise OSError("not loopback")

sys.addaudithook(watch)
"""


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes, self.workers = folder, [], {}
        self.file = folder / "scheduler.json"

    def start(self, *words):
        command = [sys.executable, "-m", "dask", *words, "--scheduler-file", self.file]
        with (self.folder / "log").open("a") as log:
            self.processes.append(subprocess.Popen([*command, *ON_LOOPBACK], stderr=log))
        return self.processes[-1]

    def add_worker(self, name):
        self.workers[name] = self.start("worker", "--no-nanny", "--nthreads", "1", "--name", name)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.start("scheduler", "--port", "0")
        cluster.add_worker("steady")
        with Client(scheduler_file=cluster.file, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
            cluster.client, cluster.address = client, client.scheduler.address
            yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()


@pytest.fixture
def study(tmp_path):
    for number in (1, 2):
        write_patient(tmp_path / "study" / f"p{number}", f"ID{number}")
    return tmp_path / "study"


@pytest.fixture
def batch(caselight, cluster, study):
    def run(*options, out=study.parent / "out"):
        return caselight("batch", study, "--out", out, "--scheduler", cluster.address, *options)

    return run


def rows_of(table):
    with open(table, encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        return {row["patient_id"]: row for row in csv.DictReader(file)}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_study_gives_one_table_and_a_broken_patient_costs_nothing_else(batch, study, cluster):
    write_patient(study / "Mustermann Erika", "ID3", ("20240301", "20240601"))
    (study / "Mustermann Erika" / "Mustermann_letter.txt").write_text("Dear colleague")
    shutil.make_archive(study / "zipped", "zip", write_patient(study.parent / "loose", "ID4"))
    (study / "broken").mkdir()
    (study / "broken" / "IM0001").write_bytes(b"not an image")
    (study / "clinical.csv").write_text("patient_id\n")
    before = contents(study)

    result = batch("--set", "diagnosis=anal", "--names", "Pre,Post", "--json").json

    assert result["done"] == 4
    assert [failure["case"] for failure in result["failed"]] == ["broken"]
    assert "IM0001" in result["failed"][0]["reason"]
    rows = rows_of(result["table"])
    assert set(rows) == {"ID1", "ID2", "ID3", "ID4"}
    for row in rows.values():
        assert float(row["volume_ml_pre"]) == pytest.approx(TUMOUR_ML)
        assert float(row["suv_max_pre"]) == pytest.approx(HOT_SUV, rel=1e-3)
        assert float(row["ct_stat_max_pre"]) > 0 and row["diagnosis"] == "anal"
    assert float(rows["ID3"]["volume_ml_post_minus_pre"]) == 0
    out = study.parent / "out"
    assert len(read_case(out / "Mustermann Erika.caselight").alignments) == 1
    assert contents(study) == before
    kept = {path: data for path, data in contents(out).items() if path.suffix != ".caselight"}
    for path, data in (kept | {out / "log": (cluster.folder / "log").read_bytes()}).items():
        assert b"mustermann" not in data.lower() and "Mustermann" not in path.name


def test_only_what_changed_is_done_again_and_a_readers_work_is_kept(batch, study):
    out = study.parent / "out"
    batch()
    first = contents(out)
    assert batch("--json").json["unchanged"] == 2
    assert contents(out) == first

    with closing(CaseDocument.open(out / "p1.caselight")) as document:
        record = document.case.clinical.with_value("age", 61.0)
        document.edit("age", replace(document.case, clinical=record))
    result = batch("--json").json
    assert (result["unchanged"], rows_of(result["table"])["ID1"]["age"]) == (1, "61.0")

    edited = (out / "p1.caselight").read_bytes()
    for number in (1, 2):
        write_patient(study / f"p{number}", f"ID{number}", ["20240601"])
    result = batch("--json").json
    assert (out / "p1.caselight").read_bytes() == edited
    assert [n["case"] for n in result["notes"] if "kept as it is" in n["reason"]] == ["p1"]
    assert len(read_case(out / "p2.caselight").timeline) == 2


def test_an_open_case_and_a_table_of_the_users_are_not_replaced(batch, study):
    out = study.parent / "out"
    batch()
    (out / "results.csv").write_text("my notes")
    with closing(CaseDocument.open(out / "p1.caselight")):
        rows = rows_of(batch("--set", "diagnosis=anal", "--json").json["table"])
    assert (rows["ID1"]["diagnosis"], rows["ID2"]["diagnosis"]) == ("", "anal")
    assert (out / "results.csv").read_text() == "my notes"


@pytest.mark.parametrize("out", ["results/first", "."])
def test_a_case_in_the_study_stands_for_its_images(batch, study, out):
    for number, path in ((1, study / "mine.caselight"), (2, study / "p2" / "inside.caselight")):
        write_case(build_case([study / f"p{number}"], Recipe({"age": "70"})).case, path)
    before = contents(study)

    batch(out=study / out)
    result = batch("--json", out=study / out).json

    assert (result["done"], result["unchanged"], result["failed"]) == (2, 2, [])
    assert [row["age"] for row in rows_of(result["table"]).values()] == ["70.0", "70.0"]
    assert before.items() <= contents(study).items()


def test_another_patients_case_of_the_same_name_is_neither_used_nor_replaced(batch, study):
    other = study.parent / "out" / "p1.caselight"
    write_case(build_case([study / "p2"], Recipe()).case, other)
    before = other.read_bytes()
    assert [failure["case"] for failure in batch("--json").json["failed"]] == ["p1"]
    assert other.read_bytes() == before


def test_a_cancelled_batch_resumes(cluster, study):
    options, out = BatchOptions(scheduler=cluster.address), study.parent / "out"
    progress = Progress(lambda _, step: step == "1 of 2 patients" and progress.cancelled.set())
    with pytest.raises(CancelledError):
        run_batch(study, out, options, progress)
    resumed = run_batch(study, out, options)
    assert (resumed.done, resumed.unchanged) == (2, 1)


def test_a_killed_worker_loses_nothing(cluster, study):
    cluster.add_worker("doomed")
    cluster.client.wait_for_workers(2, timeout=60)
    doomed = cluster.workers["doomed"]

    options = BatchOptions(scheduler=cluster.address)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run_batch, study, study.parent / "out", options)
        while not (running.done() or any(cluster.client.processing(["doomed"]).values())):
            time.sleep(0.01)
        assert not running.done()
        doomed.kill()
        result = running.result()

    assert (set(rows_of(result.table)), result.failed) == ({"ID1", "ID2"}, ())


def test_an_item_that_kills_every_worker_fails_alone():
    def work(number, _):
        return os._exit(1) if number == 2 else 1 / number

    threads = os.environ.get("OMP_NUM_THREADS")
    with batch_cluster.local_workers(1, 4) as client:
        results = dict(batch_cluster.each_result(client, work, [0, 1, 2, 4], SILENT))
    assert "ZeroDivisionError" in results.pop(0)
    assert results == {1: 1, 2: batch_cluster.DIED, 4: 0.25}
    assert os.environ.get("OMP_NUM_THREADS") == threads


def test_waiting_for_a_worker_does_not_spin(cluster, monkeypatch):
    monkeypatch.setattr(batch_cluster, "LOOK_EVERY_S", 60)
    looks = []
    progress = Progress(lambda *_: looks.append(1))
    ended = batch_cluster.each_result(cluster.client, lambda s, _: time.sleep(s), [0.5], progress)
    assert (list(ended), len(looks)) == ([(0.5, None)], 1)


def test_local_workers_stay_on_loopback(study, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WATCH_SOCKETS)
    log = tmp_path / "sockets"
    words = ["batch", study, "--out", tmp_path / "out", "--workers", "2", "--no-radiomics"]
    run = subprocess.run(
        [sys.executable, "-m", "caselight", *words, "--json"],
        env=os.environ | {"PYTHONPATH": str(tmp_path), "SOCKETS": str(log)},
        capture_output=True,
        text=True,
    )
    assert (json.loads(run.stdout)["done"], run.returncode) == (2, 0)
    assert "2 of 2 patients" in run.stderr and "Traceback" not in run.stderr
    used = set(log.read_text().replace("::1", "127.0.0.1").splitlines())
    assert used == {"socket.bind 127.0.0.1", "socket.connect 127.0.0.1"}


def test_nothing_succeeding_is_status_one(batch, study):
    for file in contents(study):
        file.write_bytes(b"")
    outcome = batch("--json")
    assert (outcome.status, json.loads(outcome.out)["done"]) == (1, 0)


def test_bad_input_is_refused_before_any_work(caselight, study, monkeypatch):
    monkeypatch.setattr(batch_cluster, "ANSWER_WITHIN_S", 0.2)
    out, started = study.parent / "out", time.time()
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        nobody = f"127.0.0.1:{silent.getsockname()[1]}"
        for words, said in (
            ([study / "absent", "--out", out], "absent"),
            ([study / "p1" / "20240301" / "ct", "--out", out], "holds no patient"),
            ([study, "--out", study / "p1" / "results"], "one of the study's patients"),
            ([study, "--out", study / "p1"], "one of the study's patients"),
            ([study, "--out", out, "--set", "age=old"], "old"),
            ([study, "--out", out, "--workers", 2, "--scheduler", nobody], "not both"),
            ([study, "--out", out, "--scheduler", nobody], nobody),
        ):
            outcome = caselight("batch", *words)
            assert outcome.status == 2 and said in outcome.err
    assert all(path.stat().st_mtime <= started for path in study.rglob("*"))
