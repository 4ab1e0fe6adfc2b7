"""Keeps results current in the background: what is read is computed, and the rest is cancelled."""

import logging
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, cast

from cachetools import LRUCache

from caselight.review.results import PendingError, Result, Results, Task
from caselight.runtime.errors import CancelledError, CaselightError
from caselight.runtime.jobs import Job, JobRunner

SPARE_BYTES = 768 * 2**20
"""The most kept of results that nothing on screen reads, so that undo and going back are quick."""


class StoppedError(CaselightError):
    """The user cancelled the job behind this result."""


@dataclass(frozen=True, slots=True)
class _Outcome:
    value: object = None
    error: CaselightError | None = None
    is_passing: bool = False


class LiveResults:
    """Used from one thread. ``on_change`` is told which readers have something new to read."""

    def __init__(self, runner: JobRunner, on_change: Callable[[set[Hashable]], None]) -> None:
        self._runner = runner
        self._on_change = on_change
        self._wants: dict[Hashable, set[str]] = {}
        self._jobs: dict[str, Job[Any]] = {}
        self._held: dict[str, _Outcome] = {}
        self._spare: LRUCache[str, _Outcome] = LRUCache(
            SPARE_BYTES, lambda outcome: min(_bytes_in(outcome.value), SPARE_BYTES)
        )

    @contextmanager
    def reading(self, reader: Hashable) -> Iterator[Results]:
        """What the reader asks for inside the block replaces what it asked for before."""
        reading = _Reading(self._get)
        try:
            yield reading
        finally:
            self._wants[reader] = reading.asked
            self._release_unwanted()

    def forget(self, reader: Hashable) -> None:
        self._wants.pop(reader, None)
        self._release_unwanted()

    def known(self) -> dict[str, object]:
        """The finished results by fingerprint, to hand to an ``Immediate`` on another thread."""
        outcomes = {**self._spare, **self._held}
        return {key: outcome.value for key, outcome in outcomes.items() if not outcome.error}

    def retry(self) -> None:
        """Compute again whatever failed or was cancelled."""
        self._held = {key: kept for key, kept in self._held.items() if not kept.error}
        self._on_change(set(self._wants))

    def clear(self) -> None:
        self._wants.clear()
        self._release_unwanted()
        self._spare.clear()

    def _get(self, task: Task[Result], asked: set[str]) -> Result:
        key = task.fingerprint
        asked.add(key)
        if key in self._spare:
            self._held[key] = self._spare.pop(key)
        if outcome := self._held.get(key):
            if outcome.error:
                raise outcome.error.with_traceback(None)
            return cast(Result, outcome.value)
        if key not in self._jobs:
            self._start(task, asked)
        raise PendingError(task.title, self._jobs[key].partial)

    def _start(self, task: Task[Any], asked: set[str]) -> None:
        needed = []
        for need in task.needs:
            with suppress(PendingError):
                needed.append(self._get(need, asked))
        if len(needed) < len(task.needs):
            raise PendingError(task.title)
        key = task.fingerprint
        self._jobs[key] = self._runner.submit(
            task.title,
            lambda progress: task.run(progress, *needed),
            on_end=lambda job: self._finish(key, job, task.is_passing),
            on_partial=lambda _: self._announce(key),
            interactive=task.interactive,
        )

    def _finish(self, key: str, job: Job[Any], is_passing: bool) -> None:
        if self._jobs.get(key) is job:
            del self._jobs[key]
            self._held[key] = replace(_outcome_of(job), is_passing=is_passing)
            self._announce(key)

    def _announce(self, key: str) -> None:
        self._on_change({reader for reader, keys in self._wants.items() if key in keys})

    def _release_unwanted(self) -> None:
        wanted = set().union(*self._wants.values())
        for key in self._jobs.keys() - wanted:
            self._jobs.pop(key).cancel()
        for key in self._held.keys() - wanted:
            outcome = self._held.pop(key)
            if not (outcome.error or outcome.is_passing):
                self._spare[key] = outcome


@dataclass(frozen=True, slots=True)
class _Reading:
    fetch: Callable[[Task[Any], set[str]], Any]
    asked: set[str] = field(default_factory=set)

    def get(self, task: Task[Result]) -> Result:
        return cast(Result, self.fetch(task, self.asked))


def _outcome_of(job: Job[Any]) -> _Outcome:
    try:
        return _Outcome(job.future.result())
    except CancelledError:
        return _Outcome(error=StoppedError(f"{job.title} was cancelled."))
    except CaselightError as error:
        return _Outcome(error=error)
    except Exception as error:
        logging.getLogger(__name__).exception("A job failed")
        return _Outcome(error=CaselightError(f"{job.title} failed unexpectedly: {error!r}"))


def _bytes_in(value: object, depth: int = 2) -> int:
    """Arrays, which dominate, plus a flat allowance for everything else."""
    if depth and is_dataclass(value):
        return sum(_bytes_in(getattr(value, part.name), depth - 1) for part in fields(value))
    return int(getattr(value, "nbytes", 2**15))
