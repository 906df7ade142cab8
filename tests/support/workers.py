"""Real worker processes on free loopback ports.

with Lab(tmp_path) as lab:
    first, second = lab.start(2)
    fullrobin("run", ..., *lab.options())
"""

import os
import signal
import socket
import subprocess
import time
from contextlib import suppress

import psutil

from fullrobin.common.wire.keys import make_key

from support.commands import COMMAND, environment


def wait_until(condition, seconds=60.0):
    """Returns what the condition gave."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def unused_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        children = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        for each in [process, *children]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


class Worker:
    def __init__(self, command, log, env):
        self._log = log
        with log.open("wb") as stderr:
            self.process = subprocess.Popen(
                command, env=env, cwd=log.parent, stdout=subprocess.PIPE, stderr=stderr, text=True
            )

    def wait_for_address(self):
        with self.process.stdout as stdout:
            line = stdout.readline()
        assert line.startswith("Listening on "), self.log
        self.address = line.split()[-1]

    @property
    def log(self):
        return self._log.read_text()

    @property
    def alive(self):
        return self.process.poll() is None

    def kill(self):
        kill_tree(self.process)

    def freeze(self):
        os.kill(self.process.pid, signal.SIGSTOP)

    def thaw(self):
        os.kill(self.process.pid, signal.SIGCONT)


class Lab:
    """A key, and the workers that were started with it. They are killed on leaving the `with`."""

    def __init__(self, folder):
        self.folder, self.key, self.workers = folder, folder / "cluster.key", []
        make_key(self.key)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()

    def start(
        self, count=1, threads=1, allow=("support.learners",), listen="127.0.0.1:0", command=COMMAND, **env
    ):
        """Further keywords are environment variables, such as LEARNER_SLOWNESS="10"."""
        options = ["--listen", listen, *(["--threads", str(threads)] if threads else [])]
        options += [f"--allow={module}" for module in allow]
        started = [self.launch([*command, "worker", *options], **env) for _ in range(count)]
        for worker in started:
            worker.wait_for_address()
        return started

    def launch(self, command, **env):
        log = self.folder / f"worker-{len(self.workers)}.log"
        self.workers.append(Worker(command, log, environment(**{"FULLROBIN_KEY": str(self.key), **env})))
        return self.workers[-1]

    def addresses(self, workers=None):
        return ",".join(worker.address for worker in workers or self.workers)

    def options(self, workers=None):
        return ["--workers", self.addresses(workers), "--key", str(self.key)]
