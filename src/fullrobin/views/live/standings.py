"""A comparison's part of the live view: its answer, and the models in the order of their errors so far."""

from fullrobin.common.text import printable
from fullrobin.coordinator.compare.relay import Standings
from fullrobin.views.text.comparison import aligned, model_cells, model_head, short_answer


def standings_lines(standings: Standings, height: int) -> list[list[tuple[str, str]]]:
    """The answer, and then a table of at most `height` lines. The model in training is always in it."""
    summary = standings.summary()
    answer, current = short_answer(summary), summary.models[standings.training()]
    first = (
        [(printable(answer), "bold")] if answer else [("Answer: ", ""), ("its trainings come first", "dim")]
    )
    shown = summary.ranked[: max(height - 1, 1)]
    if current not in shown:
        shown[-1] = current
    head, *rows = aligned([model_head(summary), *(model_cells(summary, model) for model in shown)])
    looks = [("* ", "bold") if model is current else ("  ", "" if model.answer else "dim") for model in shown]
    return [
        first,
        [(f"  {head}", "dim")],
        *([(mark + row, style)] for row, (mark, style) in zip(rows, looks, strict=True)),
    ]
