"""Compiled kernels, and threads to run them on."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: object) -> Callable[[Function], Function]:
    """Compile with Numba, cached on disk and without the GIL.

    Numba's own ``prange`` pool aborts when two threads enter it, so use ``thread_map``.
    """
    import numba

    return cast(Callable[[Function], Function], numba.njit(cache=True, nogil=True, **options))


def thread_count() -> int:
    """The cores to use. ``CASELIGHT_THREADS`` sets it."""
    return int(os.environ.get("CASELIGHT_THREADS", 0)) or min(os.cpu_count() or 1, 8)


def thread_map(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Results in order. The first error drops the items not yet begun."""
    items = list(items)
    if min(thread_count(), len(items)) <= 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, items))
