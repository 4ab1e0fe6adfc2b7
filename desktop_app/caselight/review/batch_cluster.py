"""Running one piece of work per item on Dask, so that a failure costs only that item."""

import atexit
import gc
import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Event
from typing import Any, TypeVar

import dask
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, get_worker
from distributed.system import MEMORY_LIMIT
from threadpoolctl import threadpool_limits

from caselight.runtime.errors import CaselightError, InputError
from caselight.runtime.files import own_folder
from caselight.runtime.identity import new_id
from caselight.runtime.parallel import thread_count
from caselight.runtime.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

LOOPBACK = "127.0.0.1"
BYTES_PER_WORKER = 3 << 30
ANSWER_WITHIN_S = 10
WORKER_WITHIN_S = 300
LOOK_EVERY_S = 0.25
DIED = "Its worker died each time that it was tried, also alone. It may need more memory."
_THREAD_VARIABLES = (
    "CASELIGHT_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
)
_LOCAL_SETTINGS = {
    "distributed.scheduler.allowed-failures": 1,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Dask would leave these in this process's environment, and slow the window.
    "distributed.nanny.pre-spawn-environ": {},
    # Dask gives up on a worker that takes 15 s to restart, as it can on a busy computer.
    "distributed.deploy.lost-worker-timeout": "7 days",
    # The scheduler takes a worker that is compiling, and so silent, for a dead one.
    "distributed.scheduler.worker-ttl": None,
}


@contextmanager
def local_workers(count: int | None, items: int) -> Iterator[Client]:
    """One core each. With no count, all the cores are shared by as many as memory allows."""
    workers = min(count or max(1, min(CPU_COUNT, MEMORY_LIMIT // BYTES_PER_WORKER)), items)
    threads = os.environ.get("CASELIGHT_THREADS") or str(1 if count else CPU_COUNT // workers)
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
        # Every address is given: Dask would find a missing one by its route to a public host.
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host=LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
            # Keys made for this run, since a worker runs the code of whoever can connect.
            security=True,
            # Dask pauses a worker near its limit, and one patient's memory cannot be spilled.
            memory_limit=0,
            local_directory=str(own_folder("cache", "workers")),
            env=dict.fromkeys(_THREAD_VARIABLES, threads),
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        client.run(atexit.register, gc.freeze)  # So that the workers end at once.
        yield client


@contextmanager
def cluster_at(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=ANSWER_WITHIN_S, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}.") from error
    with client:
        yield client


def each_result(
    client: Client,
    work: Callable[[Item, Progress], Result],
    items: Sequence[Item],
    progress: Progress,
) -> Iterator[tuple[Item, Result | str]]:
    """Each item with its result, or the reason it has none, as it ends.

    A worker is handed one item at a time, which bounds memory and what its death can touch.
    ``progress`` hears the steps that the workers report.
    """
    topic, steps = f"caselight-{new_id()}", deque[str]()
    client.subscribe_topic(topic, lambda event: steps.append(event[1]))
    waiting, suspects = deque(items), deque[Item]()
    running: dict[Any, tuple[Item, bool]] = {}
    worker_seen, one_ended = time.monotonic(), Event()

    def start(item: Item, is_alone: bool) -> None:
        future = client.submit(_attempt, work, _Sealed(item), topic, key=f"patient-{new_id()}")
        future.add_done_callback(lambda _: one_ended.set())
        running[future] = item, is_alone

    while waiting or suspects or running:
        if workers := _worker_count(client):
            worker_seen = time.monotonic()
        elif workers is None or time.monotonic() - worker_seen > WORKER_WITHIN_S:
            lost = "The scheduler was lost." if workers is None else "The cluster has no worker."
            left = [*(item for item, _ in running.values()), *waiting, *suspects]
            yield from ((item, f"{lost} Run the batch again.") for item in left)
            return
        progress.update(0, "" if workers else "Waiting for a worker")
        while steps:
            progress.update(0, steps.popleft())
        while waiting and len(running) < max(workers, 1):
            start(waiting.popleft(), False)
        if not running:
            start(suspects.popleft(), True)
        one_ended.wait(LOOK_EVERY_S)
        one_ended.clear()
        for future in [future for future in running if future.done()]:
            item, was_alone = running.pop(future)
            outcome = _outcome(future)
            future.release()  # Or the death of the worker that holds it would run it again.
            if outcome is DIED and not was_alone:
                # Another item may have killed the worker, or used up its memory.
                suspects.append(item)
            else:
                yield item, outcome


class _Sealed:
    """Hides an item from Dask's logs, which print a task's arguments, paths included."""

    def __init__(self, item: object) -> None:
        self.item = item


def _attempt(work: Callable[[Any, Progress], Result], sealed: _Sealed, topic: str) -> Result | str:
    worker = get_worker()

    @cache
    def report(step: str) -> None:
        if step:
            worker.log_event(topic, step)

    threadpool_limits(thread_count())
    try:
        return work(sealed.item, Progress(lambda _, step: report(step)))
    except CaselightError as error:
        return str(error)
    except Exception as error:
        return f"An unexpected error stopped it: {type(error).__name__}: {error}"


def _outcome(future: Any) -> Any:
    try:
        return future.result()
    except KilledWorker:
        return DIED
    except Exception as error:
        return f"The cluster could not run it ({error!r}). Every worker needs this Caselight."


def _worker_count(client: Client) -> int | None:
    """None once the scheduler is gone."""
    try:
        return len(client.nthreads()) if client.status == "running" else None
    except OSError:
        return None
