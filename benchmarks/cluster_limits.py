"""A thousand simulated workers, and the load at which one coordinator saturates.

The workers and the network are the tests' simulation. What is measured is the CPU time of the real scheduler
and, on a loopback socket, of sending and receiving one encrypted message. Storing and drawing are left out.
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import lab

from fullrobin.common.wire.keys import load_keys
from fullrobin.common.wire.messages import Hello, decode_reply, encode
from fullrobin.common.wire.sockets import Dialler, Switchboard

from support.simulation.machines import FakeCoordinator, FakeWorker, Job
from support.simulation.scenario import endpoints
from support.simulation.world import World

WORKERS = 1000


class Metered:
    """Adds up the CPU time that the scheduler's methods take."""

    def __init__(self, scheduler):
        self._scheduler, self.seconds, self.messages = scheduler, 0.0, 0

    def __getattr__(self, name):
        found = getattr(self._scheduler, name)
        if name not in ("receive", "submit", "tick"):
            return found

        def timed(*arguments):
            began = time.thread_time()
            found(*arguments)
            self.seconds += time.thread_time() - began
            self.messages += name == "receive"

        return timed


def seconds_per_exchange():
    """This process's CPU time for a message out and one back, with eight in flight."""
    with tempfile.TemporaryDirectory() as folder, lab.Lab(Path(folder)) as real:
        (worker,), replies = real.start(), []
        with closing(Switchboard(load_keys(real.key))) as board:
            dialler = Dialler(board, lambda _, raw: replies.append(decode_reply(raw)), print)
            began = time.process_time()
            for sent in range(5000):
                dialler.send(worker.address, encode(Hello()))
                while len(replies) < sent - 8:
                    board.read(board.wait(1))
            dialler.close()
            return (time.process_time() - began) / len(replies)


def simulate(task_seconds, tasks):
    world, job, hosts = World(0), Job(0, tasks, task_seconds), endpoints(WORKERS)
    for host in hosts:
        FakeWorker(world, host, [job], tick=1.0)
    coordinator = FakeCoordinator(world, "desk", job, hosts, tick=None, checks=False)
    coordinator.scheduler = meter = Metered(coordinator.scheduler)
    world.run(lambda: coordinator.ended, 1000)
    assert len(job.stored) == tasks
    return coordinator.ended - coordinator.began, meter


def main():
    exchange = seconds_per_exchange()
    print(f"One encrypted exchange costs {exchange * 1e6:.0f} microseconds of CPU.")
    for task_seconds, groups in [(1.0, 15), (0.05, 17), (0.005, 20)]:
        tasks = 2**groups - 1
        seconds, meter = simulate(task_seconds, tasks)
        load = (meter.seconds + meter.messages * exchange) / seconds
        print(
            f"{WORKERS:,} workers, {task_seconds:g} s a training, {groups} groups: "
            f"{tasks * task_seconds / WORKERS / seconds:.0%} of the ideal if the coordinator keeps up. "
            f"It needs {load:.2f} cores for {meter.messages / seconds:,.0f} reports a second, "
            f"so one core saturates near {WORKERS / load:,.0f} such workers."
        )


if __name__ == "__main__":
    main()
