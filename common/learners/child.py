"""A child process for a Python learner, so that it escapes the GIL and a crash costs only the child."""

import os
import signal
import sys
import threading
import time
import warnings
from concurrent.futures import BrokenExecutor, wait
from typing import Any

import loky
import psutil

from fullrobin.common.arrays import Tasks
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.fitted import Abandoned
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.workload import Workload

ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ],
    "1",
)


class ChildDied(Exception):
    pass


class Child:
    """Driven by one thread at a time."""

    def __init__(self, workload: Workload) -> None:
        self._unsent: Workload | None = workload
        self._process = loky.ProcessPoolExecutor(
            1, initializer=_settle, initargs=(os.getpid(),), env=ONE_THREAD
        )

    def evaluate(self, tasks: Tasks, stop: threading.Event) -> Outcomes:
        try:
            outcomes = self._ask(self._unsent, tasks, stop)
        except BrokenExecutor as error:
            raise ChildDied from error
        self._unsent = None
        return outcomes

    def _ask(self, workload: Workload | None, tasks: Tasks, stop: threading.Event) -> Outcomes:
        future = self._process.submit(_evaluate, workload, tasks)
        while not wait([future], timeout=0.1).done:
            if stop.is_set():
                raise Abandoned
        outcomes: Outcomes | None = future.result()
        if outcomes is None:
            # loky replaces a process whose memory keeps growing, and the new one lacks the workload.
            raise ChildDied
        return outcomes

    def close(self) -> None:
        self._process.shutdown(kill_workers=True)


# The rest runs in the child.

_evaluator: Evaluator | None = None


def _evaluate(workload: Workload | None, tasks: Tasks) -> Outcomes | None:
    global _evaluator
    if workload is not None:
        _evaluator = Evaluator(workload)
    return None if _evaluator is None else _evaluator.evaluate(tasks, threading.Event())


def _settle(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    os.dup2(2, 1)  # A learner's prints must not mix with the results.
    sys.stdout = sys.stderr
    _show_each_warning_once()
    threading.Thread(target=_die_with, args=(psutil.Process(parent),), daemon=True).start()


def _show_each_warning_once() -> None:
    """The "once" filter will not do: scikit-learn resets it in every fit."""
    show, seen = warnings.showwarning, set()

    def show_if_new(message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
        if (filename, lineno) not in seen:
            seen.add((filename, lineno))
            show(message, category, filename, lineno, *rest)

    warnings.showwarning = show_if_new  # type: ignore[assignment]


def _die_with(parent: psutil.Process) -> None:
    try:
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    finally:
        os._exit(1)
