"""The global random generators, for learners that draw from them and not from a `random_state`."""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator

_TURN = threading.RLock()


class GlobalGenerators:
    """Threads share them, and so take turns, unless the first training drew nothing from them."""

    def __init__(self) -> None:
        self._needed: bool | None = None
        self._bits = np.random.MT19937()
        self._borrower: int | None = None
        self._last_seed: int | None = None

    @contextmanager
    def borrowed(self, predictable: bool = False) -> Iterator[None]:
        """For one training. This may be the user's own process, so their state is put back.

        A `predictable` learner is known to do in every training as it did in the first.
        """
        if self._needed is False and (
            predictable or threading.current_thread() is not threading.main_thread()
        ):
            yield
            return
        with _TURN:
            torch = sys.modules.get("torch")
            before = (
                get_bit_generator(),
                random.getstate(),
                torch.get_rng_state() if torch else None,
            )
            set_bit_generator(self._bits)
            self._borrower, self._last_seed = threading.get_ident(), None
            try:
                yield
                if self._needed is None and self._last_seed is not None:
                    following = np.random.random(), random.random()
                    self.seed(self._last_seed)
                    self._needed = bool(torch) or following != (np.random.random(), random.random())
            finally:
                self._borrower = None
                set_bit_generator(before[0])
                random.setstate(before[1])
                if torch:
                    torch.set_rng_state(before[2])

    def seed(self, seed: int) -> None:
        """Only if this thread has borrowed them."""
        if self._borrower == threading.get_ident():
            self._last_seed = seed
            np.random.seed(seed)
            random.seed(seed)
            if torch := sys.modules.get("torch"):
                torch.manual_seed(seed)
