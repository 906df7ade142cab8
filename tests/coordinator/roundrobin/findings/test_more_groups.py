"""The learning curve carried forward. benchmarks/group_findings.py measures its coverage in full."""

import numpy as np
import pytest

from fullrobin.views.text.roundrobin import summary_text

from support.planted import findings_of
from support.worlds import grouped, series


def true_fall(groups, rows):
    """Least squares on n rows of p normal inputs has a squared error of (1 + 1/n) (n - 2) / (n - p - 2)."""
    now, then = ((1 + 1 / n) * (n - 2) / (n - 6) for n in ((groups - 1) * rows, 2 * groups * rows))
    return 1 - (then / now) ** 0.5


@pytest.mark.parametrize(
    ("rows", "answer", "words"),
    [(60, "little", "would help little: with 20,"), (3, "yes", "would help: with 20,")],
)
def test_the_answer_follows_the_closed_form_of_least_squares(rows, answer, words):
    summary = findings_of(grouped("plain", 0, 1.5, rows=rows), metric="rmse").summary
    found = summary.more_groups
    assert found.answer == answer and words in summary_text(summary)
    assert found.fall_interval[0] < true_fall(10, rows) < found.fall_interval[1]
    assert found.error_interval[0] < found.error < summary.verdict.error


@pytest.mark.parametrize(
    ("table", "options", "reason"),
    [
        (grouped("plain", 0, 1.5, groups=5), {}, "6 groups"),
        (grouped("plain", 0, 1.5), {"search": "quick"}, "complete search or a sample"),
        (series("reverting", 0, steps=30), {}, "periods"),
    ],
)
def test_it_says_why_it_cannot_tell(table, options, reason):
    found = findings_of(table, **options).summary.more_groups
    assert (found.answer, found.fall, found.error) == ("cannot tell", None, None) and reason in found.reason


@pytest.mark.slow
@pytest.mark.parametrize(("groups", "rows", "options"), [(8, 6, {}), (8, 40, {}), (24, 4, {"budget": 500})])
def test_the_coverage_thinned(groups, rows, options):
    tables = (grouped("plain", seed, 1.5, groups, rows) for seed in range(30))
    low, high = np.transpose(
        [findings_of(table, **options).summary.more_groups.fall_interval for table in tables]
    )
    assert np.count_nonzero((low <= true_fall(groups, rows)) & (true_fall(groups, rows) <= high)) >= 26
