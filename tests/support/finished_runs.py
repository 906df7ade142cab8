"""A round robin of every kind that the views must cope with, made without training."""

from dataclasses import replace
from functools import cache

import numpy as np

from fullrobin.common.dataset import Dataset, Labels, Leak, Problem
from fullrobin.common.text import command_line
from fullrobin.coordinator.engine.results import WorkerTally
from fullrobin.coordinator.roundrobin.findings.summary import Failure

from support.fakes import Oracle, blank_problem, by_vector, fake_run, rugged_errors

AWKWARD = [
    "<script>alert(1)</script>",
    "</script><!--",
    "[red]",
    "=1+1",
    "\x1b[2J\x07",
    '"><img src=x>',
    "&lt;",
]
"""Names that mean something to a browser, to rich, to a spreadsheet or to a terminal."""

RUGGED = by_vector(rugged_errors(8, seed=1))


def falling(members):
    """Errors for any number of groups. The first group does harm."""
    return 0.7 + (2 + 4 * members[:, 0] + np.cos(members @ np.arange(members.shape[1]))) / members.sum(axis=1)


def sometimes_failing(members):
    return np.where(members.sum(axis=1) == 3, np.nan, RUGGED(members))


def named_run(names, errors, **config):
    """The names beyond those given are g7, g8 and so on."""
    problem = blank_problem(max(len(names), 8))
    labels = replace(problem.labels, groups=(*names, *problem.labels.groups[len(names) :]))
    return fake_run(len(labels.groups), errors, problem=replace(problem, labels=labels), **config)


def with_summary(findings, **changes):
    return replace(findings, summary=replace(findings.summary, **changes))


def awkward():
    everything = " ".join(AWKWARD)
    return with_summary(
        named_run(AWKWARD, RUGGED),
        target=AWKWARD[0],
        run_command=command_line(["run", "t.csv", "--target", everything]),
        table=AWKWARD[5],
        leaks=[Leak("subjects", name) for name in AWKWARD[:3]],
        vouched=AWKWARD,
        learner=everything,
        params={everything: everything},
        inputs=AWKWARD,
        classes=AWKWARD,
        test_groups=AWKWARD,
        giveaways=AWKWARD,
        left_out_columns=dict.fromkeys(AWKWARD, "free text"),
        failed=1,
        failures=[Failure(everything, 1)],
        workers=[WorkerTally(name, 10, 2, 1) for name in AWKWARD],
    )


def complement():
    dataset = Dataset.of(np.zeros((40, 1)), np.arange(8.0).repeat(5), np.arange(8).repeat(5))
    return fake_run(8, RUGGED, problem=Problem(dataset, Labels("y", ("x",), tuple("abcdefgh")), "new groups"))


_MAKERS = {
    "complete": lambda: fake_run(8, RUGGED),
    "hansel": lambda: fake_run(8, RUGGED, search="hansel", audit=30),
    "unaudited": lambda: fake_run(8, RUGGED, search="hansel", audit=0),
    "asked again": lambda: fake_run(8, RUGGED, ask_again=1.1, search="hansel", audit=0),
    "guided": lambda: fake_run(8, RUGGED, search="guided", budget=40, audit=20),
    "quick": lambda: fake_run(8, RUGGED, search="quick"),
    "sampled": lambda: fake_run(30, falling, budget=400),
    "256 long names": lambda: named_run(
        [f"{'long_name_' * 7}{n}" for n in range(256)], falling, budget=600, tolerance=0.73
    ),
    "interrupted": lambda: fake_run(8, Oracle(RUGGED, slots=10, interrupt_after=130)),
    "interrupted sample": lambda: fake_run(30, Oracle(falling, slots=1, interrupt_after=1), budget=400),
    "not begun": lambda: fake_run(8, Oracle(RUGGED, interrupt_after=0)),
    "some failed": lambda: fake_run(8, sometimes_failing),
    "all pass": lambda: fake_run(8, RUGGED, tolerance=1e6),
    "none pass": lambda: fake_run(8, RUGGED, tolerance=0),
    "two groups": lambda: fake_run(2, by_vector(np.array([0, 1.5, 2.5, 0.5])), tolerance="baseline"),
    "ties": lambda: fake_run(6, lambda members: (members[:, :3].sum(axis=1)) / 3, tolerance=1 / 3),
    "all zero": lambda: fake_run(3, lambda members: np.zeros(len(members)), tolerance=0),
    "wild": lambda: fake_run(8, lambda members: np.where(members.sum(axis=1) < 2, 1e30, RUGGED(members))),
    "complement": complement,
    "awkward": awkward,
}
KINDS = list(_MAKERS)


@cache
def run_of(kind):
    return _MAKERS[kind]()
