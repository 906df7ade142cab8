"""The report's closing sections: checks on the method, who did the work, and how to do it again."""

from markupsafe import Markup

from fullrobin.coordinator.roundrobin.findings.summary import Summary
from fullrobin.views.markup import command_block, element, note, paragraph, remark_list, section, table
from fullrobin.views.report_groups import chips, subset_chips
from fullrobin.views.text.roundrobin import pruning_sentence, table_changes
from fullrobin.views.text.summary import Remark
from fullrobin.views.wording import count, counted, distinct_numbers, duration, named, percent, shortened

MOST_VIOLATIONS = 5
MOST_FAILURES = 10


def train_against_test(summary: Summary) -> Markup | None:
    cells = summary.train_test
    total = cells.both_pass + cells.train_only + cells.test_only + cells.both_fail
    if not total:
        return None

    def cell(subsets: int, meaning: str) -> Markup:
        return element(
            "span", element("b", count(subsets)), element("small", f"{percent(subsets / total)}, {meaning}")
        )

    rows = [
        ["Passes on its training rows", cell(cells.both_pass, "sound"), cell(cells.train_only, "misleading")],
        [
            "Fails on its training rows",
            cell(cells.test_only, "easier test"),
            cell(cells.both_fail, "poor on both"),
        ],
    ]
    return section(
        "agreement",
        "Does the training error foretell the test error?",
        paragraph(
            f"Each of the {counted(total, 'measured subset')} is also judged on its own training rows, ",
            "with the same tolerance. ",
            "A model that passes there and fails the test looks better than it is.",
        ),
        table(("", "Passes the test", "Fails the test"), rows, words=3),
    )


def pruning(summary: Summary) -> Markup | None:
    sentence, steps = pruning_sentence(summary), summary.monotonicity
    if not sentence and not steps.steps:
        return None
    rows = [
        [
            subset_chips(worst.groups, summary.groups),
            chips([worst.added]),
            " → ".join(distinct_numbers(worst.error_before, worst.error_after)),
        ]
        for worst in steps.worst[:MOST_VIOLATIONS]
    ]
    saved = summary.pruning and percent(1 - summary.pruning.trainings / summary.subsets, 0)
    return section(
        "pruning",
        "What does pruning save, and get wrong?",
        paragraph(
            "Pruning assumes that adding a group never turns a pass into a fail, ",
            "and skips the trainings that this would settle. ",
            f"Here that saves {saved} of the trainings. {sentence}" if sentence else None,
        ),
        paragraph(
            f"The assumption broke in {count(steps.violations)} of the ",
            f"{counted(steps.steps, 'measured step')} that add one group ",
            f"({percent(steps.violations / steps.steps)}).",
            " The worst:" if rows else None,
        )
        if steps.steps
        else None,
        table(("This subset passes", "Until it gains", f"Test {summary.metric}"), rows, words=2)
        if rows
        else None,
    )


def trainers(summary: Summary) -> Markup:
    rows = [
        [shortened(worker.address), *map(count, (worker.trained, worker.stolen, worker.flagged))]
        for worker in summary.workers
    ]
    if summary.coordinator_trained:
        rows.append(["The coordinator", count(summary.coordinator_trained), "", ""])
    work = f"{counted(summary.trainings, 'subset')} in {duration(summary.seconds)}"
    shared = [
        paragraph(f"Together they trained {work}."),
        table(("Trainer", "Trained", "Stolen", "Flagged"), rows),
        note(
            element("b", "Stolen"),
            ": taken over from a busier worker. ",
            element("b", "Flagged"),
            ": held when the worker went silent, and given to another.",
        ),
    ]
    failures = [
        [shortened(each.reason, 500), count(each.subsets)] for each in summary.failures[:MOST_FAILURES]
    ]
    return section(
        "trainers",
        "Who trained what?",
        *(shared if summary.workers else [paragraph(f"The machine that started the run trained {work}.")]),
        table(("Why trainings failed", "Subsets"), failures) if failures else None,
    )


def reproduction(summary: Summary) -> Markup:
    params = "".join(f", {name}={shortened(str(value))}" for name, value in summary.params.items())
    repeats = f", the mean of {summary.repeats} models" if summary.repeats > 1 else ""
    classes = f", with the classes {named(summary.classes, 20)}" if summary.classes else ""
    testing = {
        "groups": f"{counted(summary.test_rows, 'row')} in {named(summary.test_groups, 30)}",
        "file": f"{counted(summary.test_rows, 'row')} from a separate file",
        "complement": "the groups that each subset leaves out",
    }
    settings = [
        Remark("Target", f"{shortened(summary.target)}{classes}."),
        Remark("Inputs", f"{named(summary.inputs, 30)}."),
        Remark("Trained on", f"{counted(summary.train_rows, 'row')} in {named(summary.groups, 30)}."),
        Remark("Tested on", f"{testing[summary.testing]}."),
        *table_changes(summary),
        Remark("Learner", f"{shortened(summary.learner, 300)}{params}{repeats}."),
        Remark("Tolerance", f"{summary.tolerance!r}, for the test {summary.metric}."),
        Remark("Search", f"{summary.search}, with the seed {summary.seed}."),
    ]
    how = (
        "Run this on the same table" if summary.command else "Call fullrobin.round_robin with these settings"
    )
    return section(
        "reproduce",
        "How to reproduce this run",
        paragraph(f"{how}, in fullrobin {summary.version}."),
        command_block(summary.command) if summary.command else None,
        remark_list(settings),
    )
