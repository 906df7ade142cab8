"""Remarks on the table and the work, which read the same for a round robin and a committee."""

from collections.abc import Mapping, Sequence

from fullrobin.coordinator.roundrobin.findings.summary import WorkerTally
from fullrobin.views.remarks import Remark
from fullrobin.views.wording import count, counted, duration, listed, named, shortened

MOST_COLUMNS = 10


def leak(giveaways: Sequence[str]) -> Remark | None:
    if not giveaways:
        return None
    verb, them = ("gives", "it") if len(giveaways) == 1 else ("give", "them")
    text = f"{named(giveaways, MOST_COLUMNS)} {verb} the target away, so the errors flatter the model."
    return Remark("Leak", f"{text} Leave {them} out with --drop.", warns=True)


def left_out(reasons: Mapping[str, str]) -> Remark | None:
    columns = [f"{shortened(name)} ({reason})" for name, reason in reasons.items()]
    return Remark("Left out", f"{listed(columns, MOST_COLUMNS)}.") if columns else None


def dropped(rows_by_reason: Mapping[str, int]) -> Remark | None:
    rows = [f"{counted(rows, 'row')} ({reason})" for reason, rows in rows_by_reason.items() if rows]
    return Remark("Dropped", f"{listed(rows)}.") if rows else None


def work(what: str, seconds: float, workers: Sequence[WorkerTally], coordinator_trained: int) -> Remark:
    """`what` is such as "310 models"."""
    text = f"{what} in {duration(seconds)}"
    if workers:
        shares = [worker.trained for worker in workers if worker.trained]
        text += f": {count(sum(shares))} on {counted(len(shares), 'worker') if shares else 'the workers'}"
        if coordinator_trained:
            text += f" and {count(coordinator_trained)} here"
        if silent := [worker.address for worker in workers if worker.flagged]:
            text += f". Work was reassigned from {named(silent, 3)}"
    return Remark("Trained", f"{text}.")
