"""What a user asks of a committee, and the largest committees that can be asked for."""

from dataclasses import dataclass

from fullrobin.common.errors import InputError, did_you_mean, whole_number

METHODS = ("bootstrap", "cv", "group-cv")
FUSERS = ("mean", "trimmed", "median", "olc", "vote")
REGRESSION_LOSSES = ("mse", "mae")
CLASS_LOSSES = ("error", "log-loss")

DEFAULT_MEMBERS = 200
DEFAULT_FOLDS = 5

MAX_COMMITTEE_ROWS = 100_000
MAX_MEMBERS = 2_000
MAX_OLC_MEMBERS = 500
"""The optimal combination solves a system of this size, and a smaller one for every row."""
MAX_FOLDS = 200
MAX_NUMBERS_EACH = 250_000
"""A training's predictions and weights travel in one message."""
MAX_NUMBERS = 25_000_000
"""Those of all trainings are held in memory."""


@dataclass(frozen=True)
class Recipe:
    method: str = "bootstrap"
    """Whose resampled models become the members. Every estimate is made whichever it is."""
    members: int = DEFAULT_MEMBERS
    """The least number of bootstrap resamples."""
    folds: int | None = None
    """For group cross-validation. Default: `DEFAULT_FOLDS`, or as many as there are groups."""
    fuser: str = "mean"
    loss: str | None = None
    """Default: the first that suits the task."""

    def settled(self, groups: int, classes: int) -> "Recipe":
        """With the defaults filled in. Raises InputError if it does not suit such data."""
        losses, task = (CLASS_LOSSES, "classification") if classes else (REGRESSION_LOSSES, "regression")
        loss = losses[0] if self.loss is None else self.loss
        folds = min(DEFAULT_FOLDS, groups) if self.folds is None else self.folds
        _check_name("method", self.method, METHODS)
        _check_name(f"fuser for {task}", self.fuser, FUSERS if classes else FUSERS[:-1])
        _check_name(f"loss for {task}", loss, losses)
        if self.fuser == "olc" and self.method == "bootstrap":
            members = whole_number("Members", self.members, 1, MAX_OLC_MEMBERS, " with the fuser olc")
        else:
            members = whole_number("Members", self.members, 1, MAX_MEMBERS)
        why = f", as there are {groups} rows or groups to leave out" if groups < MAX_FOLDS else ""
        folds = whole_number("Folds", folds, 2, min(groups, MAX_FOLDS), why)
        return Recipe(self.method, members, folds, self.fuser, loss)


def _check_name(what: str, name: str, known: tuple[str, ...]) -> None:
    if name not in known:
        raise InputError(
            f"{name!r} is not a {what}.{did_you_mean(str(name), known)} Choose from {', '.join(known)}."
        )
