"""Child processes for a Python learner, which escapes the GIL there, and can crash or be killed."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import warnings
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

import cloudpickle

from fullrobin.common.arrays import Tasks
from fullrobin.common.errors import FullrobinError, describe_failure
from fullrobin.common.learners.evaluate import Evaluator
from fullrobin.common.learners.fitted import Abandoned
from fullrobin.common.learners.python.fingerprint import Fingerprint, Watch
from fullrobin.common.outcomes import Outcomes
from fullrobin.common.workload import Workload

ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
        "POLARS_MAX_THREADS",
        "LOKY_MAX_CPU_COUNT",
    ],
    "1",
) | {"JOBLIB_MULTIPROCESSING": "0"}
"""joblib's own processes would be killed with the child, and leave their copy of the inputs in /dev/shm."""
POLL_SECONDS = 0.05
LAST_WORDS_SECONDS = 1.0
"""A child that says what is wrong exits at once, and its answer may still be on the way."""

_GREETING = b"fullrobin's child answers\n"
_CHILD = f"""
import json, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = json.loads(sys.stdin.buffer.raw.readline())
from {__name__} import serve
serve()
"""
_REAPER = """
import os, shutil, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
living = set()
for line in sys.stdin:
    if line.isspace():
        break
    living ^= {int(line)}
for pid in living:
    try:
        getattr(os, "killpg", os.kill)(pid, 9)
    except OSError:
        pass
for folder in sys.argv[1:]:
    shutil.rmtree(folder, ignore_errors=True)
"""


class ChildDied(Exception):
    pass


class Reaper:
    """A tiny process that kills the children if this one dies.

    They cannot be left to notice: a learner that holds the GIL stops every other thread of its process.
    """

    def __init__(self, with_folder: bool) -> None:
        self.folder = tempfile.mkdtemp(prefix="fullrobin-") if with_folder else None
        """For the children's temporary files, which one that is killed cannot remove."""
        words = [sys.executable, "-I", "-S", "-c", _REAPER, *filter(None, [self.folder])]
        self._process = subprocess.Popen(words, 0, stdin=subprocess.PIPE, process_group=0)

    def toggle(self, pid: int) -> None:
        """Once when a child starts, and again when it has been killed."""
        assert self._process.stdin
        with suppress(OSError, ValueError):
            self._process.stdin.write(b"%d\n" % pid)

    def close(self) -> None:
        """Kill the children that are left."""
        self._process.communicate(b"\n")  # Closing will not do: a fork of this process has the pipe too.


class Child:
    """Driven by one thread at a time. After any exception it is fit only to be closed."""

    def __init__(self, reaper: Reaper) -> None:
        self._folder = reaper.folder and tempfile.mkdtemp(dir=reaper.folder)
        temporary = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), self._folder) if self._folder else {}
        # In a session of its own, all that the learner starts dies with it, and has no terminal to wait on.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _CHILD],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | temporary,
            start_new_session=True,
        )
        self._reaper = reaper
        reaper.toggle(self._process.pid)
        self._answers: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._listen, args=[self._process.stdout], name="child", daemon=True).start()

    def load(self, workload: Workload, code: Fingerprint, stop: threading.Event) -> None:
        """Raises FullrobinError if the learner cannot be had there, or is not that code."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.write(json.dumps(list(map(str, sys.path))).encode() + b"\n")
        self._ask(cloudpickle.dumps((workload, code)), stop)

    def evaluate(self, tasks: Tasks, stop: threading.Event) -> Outcomes:
        outcomes: Outcomes = self._ask(tasks, stop)
        return outcomes

    def close(self) -> None:
        process = self._process
        assert process.stdin
        with suppress(OSError):
            getattr(os, "killpg", os.kill)(process.pid, 9)
        self._reaper.toggle(process.pid)
        with suppress(OSError):
            process.stdin.close()
        with suppress(subprocess.TimeoutExpired):  # One that waits on a dead file share may not die yet.
            process.wait(2)
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _send(self, message: Any) -> None:
        assert self._process.stdin
        with suppress(OSError):  # It has died, as waiting for its answer will show.
            _write(self._process.stdin, message)

    def _ask(self, message: Any, stop: threading.Event) -> Any:
        self._send(message)
        while True:
            has_died = self._process.poll() is not None
            try:
                answer = self._answers.get(timeout=LAST_WORDS_SECONDS if has_died else POLL_SECONDS)
            except Empty:
                if has_died:  # A process that it forked can keep the pipe open.
                    raise ChildDied from None
                if stop.is_set():
                    raise Abandoned from None
            else:
                if isinstance(answer, Exception):
                    raise answer
                return answer

    def _listen(self, answers: IO[bytes]) -> None:
        with answers, suppress(Exception):
            # Python may print as it starts, if it has a sitecustomize.
            if any(line.endswith(_GREETING) for line in answers):
                while True:
                    self._answers.put(pickle.load(answers))
        self._answers.put(ChildDied())


def _write(pipe: IO[bytes], message: Any) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


# The rest runs in the child.


def serve() -> None:
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # A learner that asks for input gets none.
    os.dup2(2, 1)  # A learner's prints must not mix with the results.
    sys.stdout = sys.stderr
    _show_each_warning_once()
    answers.write(_GREETING)
    with suppress(OSError):  # The parent has gone.
        try:
            workload, code = pickle.loads(pickle.load(questions))
            evaluator = Evaluator(workload)
            watch = Watch(code)
            _write(answers, None)
            while True:
                outcomes = evaluator.evaluate(pickle.load(questions), threading.Event())
                watch.check()
                _write(answers, outcomes)
        except Exception as error:
            is_ours = isinstance(error, FullrobinError)
            _write(answers, error if is_ours else FullrobinError(describe_failure(error)))
    os._exit(0)


def _show_each_warning_once() -> None:
    """The "once" filter will not do: scikit-learn resets it in every fit."""
    show, seen = warnings.showwarning, set()

    def show_if_new(message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
        if (filename, lineno) not in seen:
            seen.add((filename, lineno))
            show(message, category, filename, lineno, *rest)

    warnings.showwarning = show_if_new  # type: ignore[assignment]
