"""Runs independent jobs on all cores, and reports the problems of all of them together."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import TypeVar

from .diagnostics import GenerationError
from .host import usable_cores

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_all(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    attempt = partial(_attempt, work)
    workers = min(len(jobs), usable_cores())
    if workers < 2:
        outcomes = list(map(attempt, jobs))
    else:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _follow_parent)
        try:
            outcomes = list(pool.map(attempt, jobs))
        except BrokenProcessPool:
            raise GenerationError("a worker was killed, perhaps for lack of memory") from None
        finally:
            pool.shutdown(cancel_futures=True)
    failures = [outcome for outcome in outcomes if isinstance(outcome, GenerationError)]
    if failures:
        raise GenerationError(*dict.fromkeys(p for failure in failures for p in failure.problems))
    return [outcome for outcome in outcomes if not isinstance(outcome, GenerationError)]


def _attempt(work: Callable[[Job], Result], job: Job) -> Result | GenerationError:
    try:
        return work(job)
    except GenerationError as error:
        return error


def _follow_parent() -> None:
    """A worker of a killed parent would otherwise wait for its next job for ever."""

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=leave_with_parent, daemon=True).start()
