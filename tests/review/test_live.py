from queue import SimpleQueue
from threading import Event

import pytest

from caselight.review.live import LiveResults, StoppedError
from caselight.review.results import Immediate, PendingError, Task
from caselight.runtime.errors import CaselightError, InputError
from caselight.runtime.jobs import BACKGROUND_WORKERS, JobRunner


class Desk:
    """Stands in for the window's event loop."""

    def __init__(self):
        self.events = SimpleQueue()
        self.runner = JobRunner(self.events.put)
        self.live = LiveResults(self.runner, lambda _: None)

    def peek(self, reader, task):
        with self.live.reading(reader) as results:
            try:
                return results.get(task)
            except PendingError as pending:
                return pending

    def wait_for(self, reader, task):
        while isinstance(value := self.peek(reader, task), PendingError):
            self.events.get(timeout=30)()
        return value


@pytest.fixture
def desk():
    made = Desk()
    yield made
    made.runner.close()


def held(name, gate, runs):
    def run(progress):
        runs.append(name)
        progress.publish(f"half of {name}")
        while not gate.wait(0.002):
            progress.check()
        return name

    return Task(name, (name,), run)


def square(number, runs):
    base = Task("base", ("base", number), lambda _: runs.append(number) or number, interactive=True)
    return Task("square", ("square",), lambda _, value: value**2, (base,), interactive=True)


def test_a_result_follows_its_inputs_and_an_earlier_one_is_reused(desk):
    runs = []
    assert [desk.wait_for("panel", square(n, runs)) for n in (3, 4, 3)] == [9, 16, 9]
    assert runs == [3, 4]
    assert Immediate().get(square(4, [])) == 16


def test_a_stroke_neither_waits_for_a_heatmap_nor_restarts_it(desk):
    gate, runs = Event(), []
    for number in range(BACKGROUND_WORKERS + 1):
        desk.peek(number, held(f"heatmap {number}", gate, runs))
    assert [desk.wait_for("measurements", square(n, [])) for n in (2, 5)] == [4, 25]
    gate.set()
    assert desk.wait_for(0, held("heatmap 0", gate, runs)) == "heatmap 0"
    assert runs.count("heatmap 0") == 1


def test_a_job_that_nothing_reads_any_more_is_cancelled(desk):
    gate = Event()
    desk.peek("panel", held("old", gate, []))
    (old,) = desk.runner.running
    desk.peek("panel", held("new", gate, []))
    assert old.is_cancelled
    gate.set()
    assert desk.wait_for("panel", held("new", gate, [])) == "new"


def test_a_pending_result_offers_its_provisional_value(desk):
    task = held("heatmap", Event(), [])
    desk.peek("panel", task)
    desk.events.get(timeout=30)()
    assert desk.peek("panel", task).partial == "half of heatmap"


def test_a_cancelled_job_stays_stopped_until_the_user_tries_again(desk):
    gate = Event()
    task = held("heatmap", gate, [])
    desk.peek("panel", task)
    desk.runner.cancel_all()
    with pytest.raises(StoppedError, match="heatmap was cancelled"):
        desk.wait_for("panel", task)
    gate.set()
    desk.live.retry()
    assert desk.wait_for("panel", task) == "heatmap"


@pytest.mark.parametrize("error", [InputError("scan.dcm is truncated"), KeyError("truncated")])
def test_a_failure_reaches_whatever_depends_on_it(desk, error):
    def fail(_):
        raise error

    task = Task("measuring", ("measure",), lambda _, volume: 1, (Task("loading", ("load",), fail),))
    with pytest.raises(CaselightError, match="truncated"):
        desk.wait_for("panel", task)
