"""The round robin paper's tables with ours beside them: as text, and as a page with its Figure 4."""

import textwrap
from dataclasses import astuple, dataclass

from fullrobin.coordinator.roundrobin.findings.summary import TrainTest
from fullrobin.papers import published
from fullrobin.papers.roundrobin import AtTolerance, Measurements
from fullrobin.views.html.page import render
from fullrobin.views.wording import count, number, percent

WIDTH = 79
WAYS = (
    "“backprop” has the paper's learner and error formula, and forecasts ten steps ahead from 15 lags. "
    "“defaults” has mlp and nrmse, and forecasts one step ahead from 10 lags."
)
PAPER = "the paper"
_CELLS = ["both pass", "train only", "test only", "both fail"]


@dataclass(frozen=True)
class Comparison:
    title: str
    note: str
    head: list[str]
    rows: list[list[str]]


def paper_text(runs: list[Measurements], tables: list[Comparison]) -> str:
    parts = [textwrap.fill(headline(runs), WIDTH), textwrap.fill(WAYS, WIDTH)]
    for table in tables:
        rows = [table.head, *table.rows]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows
        ]
        parts.append("\n".join([table.title, textwrap.fill(table.note, WIDTH), "", *lines]))
    return "\n\n".join(parts)


def paper_html(runs: list[Measurements], tables: list[Comparison], command: str) -> str:
    return render(
        "paper.html",
        headline=headline(runs),
        ways=WAYS,
        tables=tables,
        command_line=command,
        data=figure_4(runs),
    )


def headline(runs: list[Measurements]) -> str:
    steps = [run.matched[published.TOLERANCE].monotonicity for run in runs]
    least, most = min(step.violations for step in steps), max(step.violations for step in steps)
    return (
        f"Where 67% of the subsets pass, {count(least)} to {count(most)} of the "
        f"{count(steps[0].steps)} steps break monotonicity. The paper found none."
    )


def comparisons(runs: list[Measurements], threads: int) -> list[Comparison]:
    return [
        _table_1(runs),
        _table_2(runs),
        _table_3(runs),
        _monotonicity(runs),
        _table_4(runs, threads),
        _table_5(runs),
    ]


def figure_4(runs: list[Measurements]) -> list[dict[str, object]]:
    """The share of the subsets that pass in training and in testing, at each printed tolerance."""
    counts = {PAPER: published.COUNTS} | {
        run.name: {tolerance: at.counts for tolerance, at in run.as_printed.items()} for run in runs
    }
    return [
        {"run": name, "tolerance": f"{tolerance:.1%}", "share": table.both_pass / published.SUBSETS}
        for name, tables in counts.items()
        for tolerance, table in tables.items()
    ]


def _table_1(runs: list[Measurements]) -> Comparison:
    rows = [[PAPER, *_cells(published.COUNTS[published.TOLERANCE]), "", ""]]
    for run in runs:
        counts = run.as_printed[published.TOLERANCE].counts
        rows.append([run.name, *_cells(counts), number(run.baseline_error, 3), count(run.beating_baseline)])
    return Comparison(
        "Table 1: training and test results at a tolerance of 3%",
        "The baseline is the error of the last known close. The last column counts the subsets that beat it.",
        ["run", *_CELLS, "baseline", "beat it"],
        rows,
    )


def _table_2(runs: list[Measurements]) -> Comparison:
    def cell(run: Measurements, vector: str) -> str:
        tolerances = published.TOLERANCE, run.matched[published.TOLERANCE].tolerance
        return " / ".join(
            "".join(str(int(error <= most)) for error in run.nested[vector]) for most in tolerances
        )

    return Comparison(
        "Table 2: a nested chain of subsets",
        "Training and test results, 1 for a pass: at 3% / at the tolerance where 67% pass.",
        ["vector", PAPER, *(run.name for run in runs)],
        [
            [vector, str(int(passed)) * 2, *(cell(run, vector) for run in runs)]
            for vector, passed in published.NESTED.items()
        ],
    )


def _table_3(runs: list[Measurements]) -> Comparison:
    rows = [[PAPER, f"{tolerance:.1%}", *_cells(table)] for tolerance, table in published.COUNTS.items()]
    for run in runs:
        rows += [
            [run.name, f"{tolerance:.1%}", *_cells(at.counts)] for tolerance, at in run.as_printed.items()
        ]
    return Comparison(
        "Table 3: three tolerances", "Figure 4 draws these.", ["run", "tolerance", *_CELLS], rows
    )


def _monotonicity(runs: list[Measurements]) -> Comparison:
    def row(name: str, share: float, at: AtTolerance) -> list[str]:
        assert at.pruning is not None
        figures = at.monotonicity.violations, at.pruning.trainings, at.pruning.wrong
        return [name, f"{share:.0%}", f"{at.tolerance:.4%}", *map(count, figures)]

    rows = [[PAPER, "67%", "3%", "0", count(published.TRAININGS_WITH_PRUNING), "0"]]
    rows += [
        row(run.name, published.PASSING_SHARES[printed], at)
        for run in runs
        for printed, at in run.matched.items()
    ]
    return Comparison(
        "Monotonicity, at the paper's shares of passes",
        "A violation is a passing subset that fails with one more year. "
        "The last two columns are what pruning trains, and gets wrong.",
        ["run", "passing", "tolerance", "violations", "trainings", "wrong"],
        rows,
    )


def _table_4(runs: list[Measurements], threads: int) -> Comparison:
    kinds = list(runs[0].seconds)
    printed = [
        " / ".join(published.MINUTES[kind]) + " min" if kind in published.MINUTES else "" for kind in kinds
    ]
    return Comparison(
        "Table 4: run time",
        f"On one thread / on {threads}. The last two columns prune: where 67% pass, and where all do.",
        ["run", *kinds],
        [
            [PAPER, *printed],
            *(
                [run.name, *(f"{one:.3f} / {many:.3f} s" for one, many in run.seconds.values())]
                for run in runs
            ),
        ],
    )


def _table_5(runs: list[Measurements]) -> Comparison:
    shares = {PAPER: published.PREPARATION_SHARES} | {run.name: run.preparation_shares for run in runs}
    return Comparison(
        "Table 5: the share of the time spent on preparation",
        "Ours includes scoring and the first epoch.",
        ["run", *published.PREPARATION_SHARES],
        [[name, *map(percent, by_vector.values())] for name, by_vector in shares.items()],
    )


def _cells(counts: TrainTest) -> list[str]:
    return list(map(count, astuple(counts)))
