"""What `--dry-run` shows: the job as fullrobin understood it, and its likely time."""

from dataclasses import asdict
from typing import Any

from fullrobin.coordinator.roundrobin.job import RoundRobin
from fullrobin.views.remarks import Remark, print_remarks
from fullrobin.views.wording import count, counted, duration, listed, named, number, shortened

NAMES_SHOWN = 40


def dry_run_facts(job: RoundRobin, seconds: float) -> dict[str, Any]:
    """For `--json`, under the names that summary.json uses."""
    record = job.record
    return {
        **asdict(record.labels),
        "group_rows": record.group_rows,
        "train_rows": sum(record.group_rows),
        "test_rows": record.test_rows,
        "metric": record.metric,
        "tolerance": record.tolerance,
        "baseline_error": record.baseline_error,
        "search": record.strategy.search,
        "subsets": record.subsets,
        "trainings": job.most_trainings,
        "estimated_seconds": seconds,
    }


def print_dry_run(job: RoundRobin, seconds: float, threads: int) -> None:
    record, labels = job.record, job.record.labels
    groups = [
        f"{shortened(name)} ({rows:,})" for name, rows in zip(labels.groups, record.group_rows, strict=True)
    ]
    tested = {
        "groups": f"{counted(record.test_rows, 'row')} of {named(labels.test_groups, NAMES_SHOWN)}",
        "file": f"{counted(record.test_rows, 'row')} of the test file",
        "complement": "the groups that each subset leaves out",
    }
    classes = f", with the classes {named(labels.classes)}" if labels.classes else ""
    remarks = [
        Remark("Target", shortened(labels.target) + classes),
        Remark("Inputs", f"{len(labels.inputs):,}: {named(labels.inputs, NAMES_SHOWN)}"),
        Remark(
            "Training",
            f"{counted(sum(record.group_rows), 'row')} in {record.groups} groups: "
            f"{listed(groups, NAMES_SHOWN)}",
        ),
        Remark("Testing", tested[record.testing]),
        Remark("Baseline", f"{record.baseline}, with {record.metric} {number(record.baseline_error)}"),
        Remark("Passing", f"{record.metric} of at most {number(record.tolerance)}"),
        *(Remark("Left out", f"{shortened(name)}: {reason}") for name, reason in labels.left_out.items()),
        *(
            Remark("Dropped", f"{counted(rows, 'row')}: {reason}")
            for reason, rows in labels.dropped_rows.items()
        ),
    ]
    if labels.giveaways:
        remarks.append(Remark("Leak", f"The target is given away by {named(labels.giveaways)}.", warns=True))
    remarks.append(
        Remark("Time", f"estimated {duration(seconds)} on {counted(threads, 'thread')} of this machine")
    )
    at_most = "at most " if record.strategy.audit is not None else ""
    print_remarks(
        f"Dry run: the {record.strategy.search} search would take {at_most}"
        f"{counted(job.most_trainings, 'training')} for {count(record.subsets)} subsets. "
        "Nothing was written.",
        remarks,
    )
