"""The main charts as matplotlib figures, for those who want to restyle them. It needs the extra `plot`."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fullrobin.common.errors import FullrobinError, InputError, one_of
from fullrobin.coordinator.compare.summary import ComparisonSummary
from fullrobin.coordinator.evaluation.calibration import CalibrationBin, NetBenefit
from fullrobin.coordinator.evaluation.verdict import Verdict
from fullrobin.coordinator.judge.summary import JudgementSummary
from fullrobin.coordinator.roundrobin.findings.conclude import Findings
from fullrobin.coordinator.roundrobin.findings.distribution import (
    Distribution,
    Transfer,
    distribution,
    transfer,
)
from fullrobin.coordinator.roundrobin.search.status import PASS
from fullrobin.views import forests
from fullrobin.views.text.scale import Scale
from fullrobin.views.text.verdict import calibration_axes, decision_axis, error_axis
from fullrobin.views.wording import shortened

Drawn = TypeVar("Drawn")

COLOURS = {"blue": "#1668b0", "orange": "#d9680f", "grey": "#626a75", "ink": "#1a1e24"}
"""Those of the pages."""
OF_A_VERDICT = ("gain", "series", "calibration", "decision")
WIDTH = 7
"""Inches, as are the heights."""


def run_figure(findings: Findings, kind: str) -> Any:
    summary = findings.summary
    one_of("kind", kind, [*OF_A_VERDICT, "matrix", "sizes", "values"])
    if kind == "matrix":
        return _figure(kind, transfer(findings), _matrix)
    if kind == "sizes":
        found = distribution(findings)
        return _figure(kind, found if len(found.listed) else None, partial(_sizes, findings))
    if kind == "values":
        return _figure(kind, forests.group_values(summary), _forest)
    return _verdict_figure(summary, summary.verdict, kind)


def comparison_figure(summary: ComparisonSummary, kind: str) -> Any:
    one_of("kind", kind, ["models", "inputs", *OF_A_VERDICT])
    if kind in OF_A_VERDICT:
        return _verdict_figure(summary, summary.selection, kind)
    return _figure(kind, (forests.models if kind == "models" else forests.inputs)(summary), _forest)


def judgement_figure(summary: JudgementSummary, kind: str) -> Any:
    one_of("kind", kind, [*OF_A_VERDICT, "models"])
    if kind in OF_A_VERDICT:
        return _verdict_figure(summary, summary.verdict, kind)
    return _figure(kind, forests.models(summary) if summary.selection else None, _forest)


def _verdict_figure(summary: forests.ByGroup, verdict: Verdict | None, kind: str) -> Any:
    if kind == "calibration":
        curve = verdict.calibration_curve if verdict else None
        return _figure(kind, curve, lambda bins: _calibration(bins, calibration_axes(summary)))
    if kind == "decision":
        points = verdict.decision_curve if verdict and len(verdict.decision_curve) > 1 else None
        return _figure(kind, points, lambda points: _decision(points, decision_axis(summary)))
    return _figure(kind, (forests.gains if kind == "gain" else forests.series)(summary, verdict), _forest)


def _figure(kind: str, drawn: Drawn | None, draw: Callable[[Drawn], Any]) -> Any:
    if not drawn:
        raise InputError(f"This result has no {kind!r} figure, and nor has its report.")
    try:
        import matplotlib
    except ImportError as error:
        raise FullrobinError("Figures need matplotlib: pip install 'fullrobin[plot]'.") from error
    # Names are text, even between dollar signs.
    with matplotlib.rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    ):
        axes = draw(drawn)
        if keys := axes.get_legend_handles_labels()[1]:
            columns = 3 if max(map(len, keys)) < 24 else 2
            axes.figure.legend(loc="outside lower center", ncols=columns, frameon=False)
        return axes.figure


def _axes(height: float) -> Any:
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(WIDTH, height), layout="constrained")[1]


def _forest(forest: forests.Forest) -> Any:
    rows, axes = forest.rows, _axes(1.6 + 0.24 * len(forest.rows))
    for colour, meaning in forest.meanings.items():
        places = [place for place, row in enumerate(rows) if row.colour == colour]
        values, looks = [rows[place].value for place in places], {"color": COLOURS[colour], "label": meaning}
        if places and forest.bars:
            axes.barh(places, values, **looks)
        elif places:
            axes.scatter(values, places, zorder=3, **looks)
    for place, row in enumerate(rows):
        if row.interval:
            axes.hlines(place, *row.interval, color=COLOURS["ink" if forest.bars else row.colour])
    axes.axvline(forest.reference, color=COLOURS["ink"], ls="--", lw=1, label=forest.reference_meaning)
    axes.set_yticks(range(len(rows)), [shortened(row.label, 36) for row in rows])
    notes = ["lines are 95% intervals"] * any(row.interval for row in rows)
    notes += [f"{forest.left_off} middling groups are left off"] * bool(forest.left_off)
    axes.set(xlabel=f"{forest.axis}\n{'; '.join(notes)}".strip(), ylim=(len(rows) - 0.5, -0.5))
    return axes


def _matrix(found: Transfer) -> Any:
    from matplotlib.colors import LinearSegmentedColormap, LogNorm

    axes = _axes(min(2.2 + 0.3 * len(found.trained), 9))
    shades = LinearSegmentedColormap.from_list("", [COLOURS["blue"], "#f4f5f7", COLOURS["orange"]])
    image = axes.imshow(found.ratios, cmap=shades, norm=LogNorm(1 / found.reach, found.reach), aspect="auto")
    meaning, ticks = "Error, as a multiple of the column's median", [1 / found.reach, 1, found.reach]
    axes.figure.colorbar(image, label=meaning, ticks=ticks, format="{x:.2g}", extend="both").minorticks_off()
    axes.set_xticks(range(len(found.tested)), [shortened(name, 24) for name in found.tested], rotation=90)
    axes.set_yticks(range(len(found.trained)), [shortened(name, 24) for name in found.trained])
    axes.set(xlabel="Tested on", ylabel="Trained on this group alone")
    return axes


def _calibration(bins: list[CalibrationBin], labels: tuple[str, str]) -> Any:
    axes, predicted = _axes(5), [each.predicted for each in bins]
    axes.axline((0, 0), slope=1, color=COLOURS["ink"], ls="--", lw=1, label="Perfect calibration")
    lows, highs = zip(*(each.observed_interval for each in bins), strict=True)
    axes.vlines(predicted, lows, highs, color=COLOURS["blue"], label="95% interval")
    axes.scatter(predicted, [each.observed for each in bins], color=COLOURS["blue"], label="A band of rows")
    axes.set(xlabel=labels[0], ylabel=labels[1], xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return axes


def _decision(points: list[NetBenefit], label: str) -> Any:
    axes, thresholds = _axes(4.8), [point.threshold for point in points]
    policies = {
        "model": ("blue", "The model"),
        "baseline": ("orange", "The baseline"),
        "treat_all": ("grey", "Act on all"),
    }
    highest = 0.01
    for name, (colour, meaning) in policies.items():
        if None not in (benefits := [getattr(point, name) for point in points]):
            axes.plot(thresholds, benefits, color=COLOURS[colour], label=meaning)
            highest = max(highest, *benefits)
    axes.axhline(0, color=COLOURS["ink"], ls="--", lw=1, label="Act on none")
    axes.set(xlabel=label, ylabel="Net benefit", xlim=(0, 1), ylim=(-0.2 * highest, 1.05 * highest))
    return axes


def _sizes(findings: Findings, found: Distribution) -> Any:
    axes, subsets = _axes(4.8), findings.subsets
    places = subsets.sizes[found.listed] + np.random.default_rng(0).uniform(-0.3, 0.3, len(found.listed))
    passed = subsets.passed[found.listed] == PASS
    for which, colour, meaning in ((passed, "blue", "Passes"), (~passed, "orange", "Fails")):
        axes.scatter(places[which], found.errors[which], 8, COLOURS[colour], alpha=0.5, lw=0, label=meaning)
    known = [row for row in found.by_size if row.median_error is not None]
    medians, ink = np.array([row.median_error for row in found.by_size], float), COLOURS["ink"]
    axes.plot([row.size for row in found.by_size], medians, ".-", color=ink, label="Median of all subsets")
    if ranges := [(row.size, *row.median_error_interval) for row in known if row.median_error_interval]:
        axes.vlines(*zip(*ranges, strict=True), color=ink, lw=1, label="Its 95% interval")
    axes.axhline(found.tolerance, color=ink, ls="--", lw=1, label="Tolerance")
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlabel="Groups in the subset", ylabel=error_axis(Scale(findings.summary), found.relative))
    return axes
