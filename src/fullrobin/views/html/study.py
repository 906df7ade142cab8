"""The study's report.html."""

from fullrobin.coordinator.committee.study import COMMITTEES, FRESH_POINTS, MODELS, StudySummary
from fullrobin.coordinator.inference import Mean
from fullrobin.views.html.page import render
from fullrobin.views.text import study as text


def study_html(summary: StudySummary) -> str:
    sizes = summary.by_size
    data = {
        "errors": [_bar(each.size, name, each.true_error[name]) for each in sizes for name in MODELS],
        "estimates": [_bar(each.size, *item) for each in sizes for item in each.estimate_mse.items()],
    }
    return render(
        "study.html",
        summary=summary,
        headline=text.headline(summary),
        findings=text.findings(summary),
        error_table=text.error_table(summary),
        name_of=text.name_of,
        fresh_points=FRESH_POINTS,
        data=data,
    )


def _bar(size: int, name: str, mean: Mean) -> dict[str, object]:
    committee = name.endswith(tuple(COMMITTEES.values()))
    return {"size": size, "name": text.name_of(name), "committee": committee, **vars(mean)}
