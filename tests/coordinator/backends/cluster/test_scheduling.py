"""The scheduler's policies, one at a time, on the simulation's clock."""

from collections import Counter

import pytest

from fullrobin.common.wire.messages import CHUNK_BYTES, Batch, Chunk, Hint, Trained
from fullrobin.coordinator.backends.base import COORDINATOR
from fullrobin.coordinator.backends.cluster.roster import MOST_ALIKE
from fullrobin.worker.state import CACHE_SECONDS, MAX_RUNS

from support.simulation.machines import FakeCoordinator, FakeWorker, Job
from support.simulation.scenario import THREE_CHUNKS, endpoints
from support.simulation.world import World


class Cluster:
    def __init__(self, job, slownesses, hosts=None):
        self.world, self.job, self.sent = World(0), job, []
        self.hosts = hosts or endpoints(len(slownesses))
        self.workers = [
            FakeWorker(self.world, host, [job], slowness=slowness)
            for host, slowness in zip(self.hosts, slownesses, strict=True)
        ]
        self.world.on_send = lambda sender, receiver, message: self.sent.append(message)
        self.open()

    def open(self):
        self.coordinator = FakeCoordinator(self.world, "desk", self.job, self.hosts, tick=0.05, checks=False)

    def finish(self):
        """Returns the run's seconds."""
        self.world.run(lambda: self.coordinator.ended, self.world.now + 2000)
        assert self.job.stored == set(range(self.job.tasks))
        return self.coordinator.ended - self.coordinator.began

    def pass_time(self, seconds):
        end = self.world.now + seconds
        self.world.run(lambda: self.world.now >= end, end + 10)

    def messages(self, kind):
        return [message for message in self.sent if isinstance(message, kind)]

    def total(self, field):
        return sum(getattr(worker, field) for worker in self.coordinator.scheduler.status().workers)

    def said(self, words):
        return any(words in notice for notice in self.coordinator.notices)


def test_one_slow_worker_costs_little_and_is_robbed():
    cluster = Cluster(Job(0, 255, 0.05), [1, 1, 1, 1, 1, 10])
    assert cluster.finish() < 1.15 * 255 * 0.05 / 5.1
    assert cluster.total("stolen") > 0


def test_tasks_go_out_in_the_order_given_in_batches_sized_by_their_time():
    quick, slow = Cluster(Job(0, 20_000, 1e-4), [1]), Cluster(Job(0, 30, 1.0), [1])
    for cluster in (quick, slow):
        cluster.finish()
        sent = [task for batch in cluster.messages(Batch) for task in batch.tasks.tolist()]
        assert sent == list(range(cluster.job.tasks))
    assert len(quick.messages(Batch)) < 60 and max(len(batch.tasks) for batch in slow.messages(Batch)) <= 3


def test_peers_that_cannot_reach_each_other_are_evened_out_by_the_coordinator():
    cluster = Cluster(Job(0, 6, 10.0), [1, 5])
    cluster.world.cuts.add(frozenset(cluster.hosts))
    assert cluster.finish() < 70  # Left alone, the slow worker would take 150.
    assert cluster.total("stolen") == 0


def test_a_distant_worker_is_never_sent_to_a_loopback_address():
    cluster = Cluster(Job(0, 12, 0.3), [1, 30], hosts=["10.0.0.1:7420", "127.0.0.1:7420"])
    assert cluster.finish() < 6
    assert not cluster.messages(Hint)


def test_a_long_training_is_not_a_death():
    cluster = Cluster(Job(0, 2, 200.0), [1])
    cluster.finish()
    assert not cluster.coordinator.notices and cluster.job.trainings == 2


def test_a_stalled_workers_tasks_do_not_wait_for_the_end_of_the_run():
    cluster = Cluster(Job(0, 600, 0.1), [1, 1])
    cluster.pass_time(1)
    cluster.workers[0].will_stall = 1
    cluster.pass_time(8)
    assert set(range(40)) <= cluster.job.stored and len(cluster.job.stored) < 200
    assert cluster.coordinator.scheduler.status().workers[0].health == "stalled"
    assert cluster.total("flagged") == 0


def test_a_frozen_worker_is_not_said_to_answer():
    cluster = Cluster(Job(0, 200, 0.1), [1, 1])
    cluster.pass_time(1)
    cluster.workers[0].frozen_until = cluster.world.now + 100
    cluster.finish()
    assert cluster.said("has finished nothing") and cluster.said("gone silent")
    assert not cluster.said("answers")


def test_the_coordinator_steps_in_when_its_only_worker_stalls_for_good():
    cluster = Cluster(Job(0, 20, 0.1), [1])
    cluster.pass_time(1)
    cluster.workers[0].will_stall = 1
    cluster.pass_time(50)
    assert not cluster.coordinator.trained[COORDINATOR]
    cluster.finish()
    assert cluster.said("No worker is making progress")


@pytest.mark.parametrize("seconds", [0.01, 20.0])
def test_a_machine_on_which_everything_fails_is_refused_and_spoils_nothing(seconds):
    cluster = Cluster(Job(0, 60, seconds), [0.001, 0.001, 1])
    cluster.job.poison = {30}
    cluster.workers[0].is_broken = cluster.workers[1].is_broken = True
    cluster.finish()
    assert cluster.coordinator.failures == {30: "poison"} and cluster.said("the learner fails there")
    assert cluster.coordinator.trained == {cluster.hosts[2]: 60}


@pytest.mark.parametrize("poison", [{0}, {3}, set(range(40))])
def test_failures_that_are_the_tasks_own_are_believed(poison):
    cluster = Cluster(Job(0, 40, 0.3), [1, 1])
    cluster.job.poison = poison
    cluster.finish()
    assert set(cluster.coordinator.failures) == poison
    assert cluster.job.trainings <= 41 and not cluster.coordinator.notices


def test_a_suspended_coordinator_does_not_blame_its_workers():
    cluster = Cluster(Job(0, 40, 0.1), [1, 1])
    cluster.pass_time(1)
    cluster.coordinator.frozen_until = cluster.world.now + 20
    cluster.finish()
    assert not cluster.coordinator.notices and cluster.job.trainings == 40


def test_the_data_set_travels_once_and_is_let_go_of():
    cluster = Cluster(Job(0, 4, 0.1, THREE_CHUNKS), [1])
    for _ in range(2):
        cluster.finish()
        cluster.job.stored.clear()
        cluster.open()
    assert [chunk.offset for chunk in cluster.messages(Chunk)] == [0, CHUNK_BYTES, 2 * CHUNK_BYTES]
    cluster.finish()
    cluster.pass_time(CACHE_SECONDS + 5)
    assert not cluster.workers[0].state.runs and not cluster.workers[0].state.cache.blobs


def test_a_room_full_of_absent_workers_gets_its_advice_once():
    cluster = Cluster(Job(0, 10, 1.0), [1] * 50)
    for worker in cluster.workers[1:]:
        worker.crash()
    cluster.finish()
    notices = cluster.coordinator.notices
    assert sum("--listen 0.0.0.0:7420" in notice for notice in notices) == 1
    assert len(notices) == MOST_ALIKE + 1 and "fullrobin status" in notices[-1]


def test_two_addresses_of_one_worker_are_one_worker():
    cluster = Cluster(Job(0, 10, 0.1), [1, 1])
    cluster.world.listeners[cluster.hosts[1]] = cluster.workers[0]
    cluster.finish()
    assert len(cluster.coordinator.scheduler.status().workers) == 1 and cluster.job.trainings == 10


@pytest.mark.parametrize("differs", [False, True])
def test_the_first_outcome_stands_and_a_differing_second_is_reported(differs):
    cluster = Cluster(Job(0, 20, 0.1), [1])
    cluster.pass_time(1)
    first = cluster.messages(Trained)[0]
    errors = (cluster.job.errors[first.tasks] + 1e-9 * differs).tobytes()
    again = Trained(first.run, first.boot, first.serial, first.echo, first.tasks, errors, (), 0.1)
    cluster.coordinator.scheduler.receive(cluster.hosts[0], again, cluster.world.now)
    cluster.finish()
    assert cluster.said("differs from the first") == differs


def test_runs_take_turns_on_a_worker_and_one_too_many_waits():
    world = World(0)
    jobs = [Job(name, 20, 0.1) for name in range(MAX_RUNS + 1)]
    FakeWorker(world, endpoints(1)[0], jobs)
    coordinators = [FakeCoordinator(world, f"desk{job.name}", job, endpoints(1)) for job in jobs]
    world.run(lambda: world.now > 8, 10)
    shares = Counter(coordinator.trained[endpoints(1)[0]] for coordinator in coordinators)
    assert shares.pop(0) == 1 and max(shares) - min(shares) <= 5  # About one slice.
    assert sum("already serving" in "".join(coordinator.notices) for coordinator in coordinators) == 1
