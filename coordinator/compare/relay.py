"""The progress of a comparison's round robins, passed on to a watcher as that of one job."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from fullrobin.coordinator.compare.summary import ComparisonSummary
from fullrobin.coordinator.engine.progress import Progress, Watcher


@dataclass(frozen=True)
class Standings:
    """A way to see a comparison's findings so far."""

    summary: Callable[[], ComparisonSummary]
    training: Callable[[], int]
    """The number of the model whose turn it is."""


class Relay:
    """A `Watcher` for each round robin in turn."""

    def __init__(
        self, watcher: Watcher, summary: Callable[[], ComparisonSummary], planned: Sequence[int]
    ) -> None:
        self._watcher, self._standings = watcher, Standings(summary, lambda: self._model)
        self._planned, self._done = list(planned), [0] * len(planned)
        self._trained = [0] * len(planned)
        """In this sitting."""
        self._paces: dict[int, float] = {}
        """Seconds for a training, by model."""
        self._model, self._is_searching, self._trained_before = 0, False, 0
        self._began: float | None = None
        self._said: set[str] = set()

    @property
    def done(self) -> int:
        return sum(self._done)

    def turn_to(self, model: int, is_searching: bool) -> "Relay":
        self._model, self._is_searching, self._trained_before = model, is_searching, self._trained[model]
        return self

    def settle(self, done: int) -> None:
        """The model's turn is over. If it had nothing to train, this is all that is heard of it."""
        self._done[self._model] = done
        if self._is_searching:
            self._planned[self._model] = done

    def begin(self, board: object) -> None:
        if self._began is None:
            self._began = time.monotonic()
            self._watcher.begin(self._standings)

    def update(self, progress: Progress) -> None:
        model = self._model
        self._done[model] = progress.done
        self._trained[model] = self._trained_before + progress.done - progress.resumed
        self._planned[model] = max(progress.planned, 0 if self._is_searching else self._planned[model])
        if progress.seconds_left and progress.planned > progress.done:
            self._paces[model] = progress.seconds_left / (progress.planned - progress.done)
        elif self._is_searching and progress.done > progress.resumed:  # It was too quick for a recent rate.
            self._paces[model] = progress.seconds / (progress.done - progress.resumed)
        self._show(progress)

    def notice(self, text: str) -> None:
        """Each model's back end would say the same again."""
        if text not in self._said:
            self._said.add(text)
            self._watcher.notice(text)

    def end(self) -> None: ...

    def close(self) -> None:
        if self._began is not None:
            self._watcher.end()

    def _show(self, progress: Progress) -> None:
        left = None
        if self._paces:
            usual = sum(self._paces.values()) / len(self._paces)
            counts = enumerate(zip(self._planned, self._done, strict=True))
            left = sum((planned - done) * self._paces.get(model, usual) for model, (planned, done) in counts)
        self._watcher.update(
            replace(
                progress,
                phase=f"{progress.phase}, model {self._model + 1} of {len(self._planned)}",
                done=self.done,
                planned=sum(self._planned),
                resumed=self.done - sum(self._trained),
                seconds=time.monotonic() - (self._began or 0.0),
                seconds_left=left,
            )
        )
