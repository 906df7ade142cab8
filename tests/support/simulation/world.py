"""A clock, and a network that loses, delays, repeats and reorders."""

import heapq
import random
from collections import Counter
from dataclasses import dataclass
from itertools import count

from fullrobin.common.wire.messages import decode_reply, decode_request, encode
from fullrobin.common.wire.sockets import Break


class Machine:
    """One life of one process."""

    def __init__(self, world, host):
        self.world, self.host = world, host
        self.alive, self.frozen_until = True, 0.0
        self.links = {}

    def keep_ticking(self, seconds):
        self.tick()
        self.world.after(seconds, self, self.keep_ticking, seconds)

    def tick(self):
        raise NotImplementedError

    def act(self):
        """Carry out the state machine's instructions. It is called after every event."""
        raise NotImplementedError

    def send(self, endpoint, request):
        if endpoint not in self.links:
            self.links[endpoint] = self.world.dial(self, endpoint)
        link = self.links[endpoint]
        # Now and then mail for a dead worker reaches its successor, which boot ids must make harmless.
        stray = not link.listener.alive and self.world.chance(self.world.disorder)
        listener = self.world.listeners[endpoint] if stray else link.listener
        self.world.carry(link, self, listener, request, decode_request)

    def hang_up(self, endpoint):
        if link := self.links.pop(endpoint, None):
            link.open = False

    def notice_break(self, link, why):
        if link.open:
            self.hang_up(link.endpoint)
            self.broken(link.endpoint, why)

    def broken(self, endpoint, why):
        pass

    def crash(self, noticed=True):
        """If it is not `noticed`, as when the power fails, the other ends are not told."""
        self.alive = False
        for endpoint in list(self.links) if noticed else ():
            self.hang_up(endpoint)
        for link in self.world.links if noticed else ():
            if link.listener is self and link.open:
                delay = max(link.arrival.get(link.dialler, 0) - self.world.now, 0) + self.world.latency
                self.world.after(delay, link.dialler, link.dialler.notice_break, link, Break.DISCONNECTED)


@dataclass(eq=False)
class Link:
    """A connection. It also serves as the listener's route."""

    dialler: Machine
    listener: Machine
    endpoint: str
    arrival: dict
    """When the latest message in order reaches each end."""
    open: bool = True


class World:
    def __init__(self, seed, trace=None):
        self.random, self.trace = random.Random(seed), trace
        self.now = 0.0
        self.latency, self.loss, self.repetition, self.disorder = 0.002, 0.0, 0.0, 0.0
        self.encodes = False
        """Whether messages go through the codec, which is slower."""
        self.on_send = None
        """Sees each message, and may return seconds by which to hold it back."""
        self.cuts = set()
        self.listeners, self.links = {}, []
        self.seen = Counter()
        self._events, self._order = [], count()

    def chance(self, probability):
        return probability and self.random.random() < probability

    def after(self, seconds, machine, action, *arguments):
        """With a machine, the action waits while that is frozen, and is lost if it dies."""
        heapq.heappush(self._events, (self.now + seconds, next(self._order), machine, action, arguments))

    def run(self, until, limit):
        while not until():
            self.now, _, machine, action, arguments = heapq.heappop(self._events)
            assert self.now < limit, "the run hangs"
            if machine is None:
                action(*arguments)
            elif machine.alive and machine.frozen_until > self.now:
                event = (machine.frozen_until, next(self._order), machine, action, arguments)
                heapq.heappush(self._events, event)
            elif machine.alive:
                action(*arguments)
                machine.act()

    def is_cut(self, one, other):
        return bool(self.cuts) and frozenset((one.host, other.host)) in self.cuts

    def dial(self, dialler, endpoint):
        link = Link(dialler, self.listeners[endpoint], endpoint, {})
        self.links.append(link)
        if not link.listener.alive and not self.is_cut(dialler, link.listener):
            self.after(self.latency, dialler, dialler.notice_break, link, Break.CLOSED_PORT)
        return link

    def answer(self, link, listener, reply):
        """False if the listener can tell that the connection is gone."""
        if link.open:
            self.carry(link, listener, link.dialler, reply, decode_reply)
        return link.open or self.is_cut(listener, link.dialler)

    def carry(self, link, sender, receiver, message, decode):
        if self.trace:
            self.trace(f"{self.now:8.3f} {sender.host} > {receiver.host} {str(message)[:150]}")
        held_back = (self.on_send and self.on_send(sender, receiver, message)) or 0.0
        if self.is_cut(sender, receiver) or self.chance(self.loss):
            self.seen["messages lost"] += 1
            return
        for _ in range(2 if self.chance(self.repetition) else 1):
            delay = self.latency * (0.5 + self.random.random()) + held_back
            if self.chance(self.disorder):
                delay += self.random.expovariate(1 / 1.5)
                self.seen["messages overtaken"] += 1
            else:
                link.arrival[receiver] = max(link.arrival.get(receiver, 0) + 1e-9, self.now + delay)
                delay = link.arrival[receiver] - self.now
            self.after(
                delay, receiver, receiver.arrive, link, decode(encode(message)) if self.encodes else message
            )
