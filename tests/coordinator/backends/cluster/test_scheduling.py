"""The scheduler's policies, one at a time, on the simulation's clock."""

from collections import Counter

import pytest

from fullrobin.common.wire.messages import CHUNK_BYTES, Batch, Chunk, Hint, Trained
from fullrobin.coordinator.backends.base import COORDINATOR
from fullrobin.coordinator.backends.cluster.roster import MOST_ALIKE, REST_SECONDS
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
    assert cluster.coordinator.trained[cluster.hosts[0]] and not cluster.total("flagged")
    assert cluster.coordinator.notices == [
        "No worker has finished anything. This machine is training until that changes."
    ]


def test_long_trainings_are_left_alone_once_one_has_been_timed():
    cluster = Cluster(Job(0, 12, 40.0), [1, 1])
    cluster.finish()
    assert not cluster.coordinator.notices and cluster.job.trainings == 12


def test_a_stalled_workers_tasks_do_not_wait_for_the_end_of_the_run():
    cluster = Cluster(Job(0, 600, 0.1), [1, 1])
    cluster.pass_time(1)
    cluster.workers[0].will_stall = 1
    cluster.world.run(lambda: cluster.coordinator.scheduler.status().workers[0].health == "stalled", 7)
    cluster.pass_time(3)
    assert set(range(40)) <= cluster.job.stored and len(cluster.job.stored) < 200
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
def test_a_machine_on_which_everything_fails_is_rested_and_spoils_nothing(seconds):
    cluster = Cluster(Job(0, 60, seconds), [0.001, 0.001, 1])
    cluster.job.poison = {30}
    cluster.workers[0].is_broken = cluster.workers[1].is_broken = True
    cluster.finish()
    assert cluster.job.failures == {30: "poison"} and cluster.said("failed there, though not elsewhere")
    assert cluster.coordinator.trained.keys() <= {cluster.hosts[2], COORDINATOR}


@pytest.mark.parametrize("poison", [{0}, {3}, set(range(40))])
def test_failures_that_are_the_tasks_own_are_believed(poison):
    cluster = Cluster(Job(0, 40, 0.3), [1, 1])
    cluster.job.poison = poison
    cluster.finish()
    assert set(cluster.job.failures) == poison
    assert cluster.job.trainings <= 40 + 2 * len(poison) + 2 and not cluster.coordinator.notices


def test_workers_confirm_a_kind_of_failure_between_them_once_the_coordinator_has_met_it():
    cluster = Cluster(Job(0, 600, 0.1), [1, 1, 1])
    cluster.job.poison = set(range(0, 600, 5))
    cluster.finish()
    assert cluster.job.failures == cluster.job.true_failures
    assert 0 < cluster.coordinator.trained[COORDINATOR] < 10 and not cluster.coordinator.notices


@pytest.mark.parametrize("bad", [1, 2, 3])
def test_workers_that_go_bad_spoil_nothing_and_return_once_mended(bad):
    cluster = Cluster(Job(0, 1500, 0.1), [1, 1, 1])
    cluster.pass_time(1)
    for worker in cluster.workers[:bad]:
        worker.is_broken, worker.slowness = True, 0.001
    cluster.pass_time(5)
    assert [each.health for each in cluster.coordinator.scheduler.status().workers[:bad]] == ["resting"] * bad
    assert cluster.said(f"Worker {cluster.hosts[0]}: a training failed there")
    before = cluster.coordinator.trained[cluster.hosts[0]]
    cluster.workers[0].is_broken, cluster.workers[0].slowness = False, 1
    cluster.pass_time(REST_SECONDS - 6)
    assert cluster.coordinator.trained[cluster.hosts[0]] == before
    cluster.finish()
    assert not cluster.job.failures and cluster.coordinator.trained[cluster.hosts[0]] > before


def test_a_worker_with_stale_code_trains_nothing():
    cluster = Cluster(Job(0, 20, 0.1), [1, 1])
    cluster.workers[0].code = {"learner.py": "last week's"}
    cluster.finish()
    assert cluster.coordinator.trained == {cluster.hosts[1]: 20} and cluster.said("stale")


def stuck_in(cluster, task):
    return sum(task in order.tasks for worker in cluster.workers for order in worker.training.values())


@pytest.mark.parametrize("seconds", [0.002, 0.3])
def test_a_training_that_hangs_is_named_and_comes_to_hold_one_worker(seconds):
    cluster = Cluster(Job(0, 300, seconds), [1] * 5)
    cluster.job.hangs, most = {150}, 0
    for _ in range(600):
        cluster.pass_time(0.5)
        most = max(most, stuck_in(cluster, 150))
    assert most == 2 and stuck_in(cluster, 150) == 1 and len(cluster.job.stored) == 299
    (overdue,) = cluster.coordinator.scheduler.status().overdue
    assert overdue.tasks.tolist() == [150] and overdue.seconds > 250


@pytest.mark.parametrize("workers", [1, 2])
def test_with_a_timeout_only_the_training_that_hangs_fails(workers):
    job = Job(0, 300, 0.01)
    job.hangs, job.timeout = {150}, 30
    assert Cluster(job, [1] * workers).finish() < 3 * 30 and job.failures == {150: "timeout"}


def test_a_run_whose_workers_are_held_by_another_says_so_and_trains_by_itself():
    cluster, second = Cluster(Job(0, 5, 0.1), [1]), Job(1, 20, 0.1)
    cluster.job.hangs = {3}
    cluster.workers[0].jobs.append(second)
    cluster.pass_time(6)
    cluster.job = second
    cluster.open()
    assert cluster.finish() < 15 and cluster.coordinator.trained == {COORDINATOR: 20}
    assert cluster.said("Other runs have all the workers' threads. This machine is training")


def test_a_thread_is_freed_of_a_stalled_training_that_finished_elsewhere():
    cluster = Cluster(Job(0, 600, 0.1), [1, 1])
    cluster.pass_time(1)
    cluster.workers[0].will_stall = 1
    assert cluster.finish() < 36  # With one worker from then on, it would take 59.


def test_an_outcome_too_large_to_send_is_trained_by_the_coordinator():
    job = Job(0, 20, 0.1)
    job.large = {19}
    cluster = Cluster(job, [1, 1])
    cluster.finish()
    assert (
        cluster.coordinator.trained[COORDINATOR] == 1 and not job.failures and not cluster.coordinator.notices
    )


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
