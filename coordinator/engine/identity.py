"""What makes two jobs the same one, so that a run resumes only from its own outcomes."""

import re
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import msgspec

from fullrobin.common.dataset import Labels, Problem
from fullrobin.common.errors import InputError
from fullrobin.common.learners.python.fingerprint import Fingerprint
from fullrobin.common.learners.registry import Learner
from fullrobin.common.metrics.choice import is_built_in
from fullrobin.common.metrics.own import OwnMetric
from fullrobin.common.packing import content_hash, dataset_hash, pack, pickled
from fullrobin.common.workload import Workload

LONGEST_SHOWN = 60

_TABLE_FACTS = ("target", "inputs", "groups", "test_groups", "classes", "data")
_FILE, _PACKAGE = "file ", "package "
_WORDS = {
    **{name: f"the {name.replace('_', ' ')}" for name in _TABLE_FACTS},
    "scope": "the test",
    "guess": "the baseline, which --vouch can change,",
    "times": "the order in time",
    "plan": "the plan of trainings",
    "kernel": "the kernel's version",
    "estimator": "the learner's settings",
    "config": "scikit-learn's configuration",
    "function": "the metric's function",
    "naive": "the series' history",
    "predictions": "the predictions",
}
"""How messages speak of the facts that are not options. Only the keys are stored."""


@dataclass(frozen=True)
class Identity:
    facts: dict[str, str]
    """All that decides the outcomes, under names that never change."""
    options: dict[str, str] = field(default_factory=dict)
    """The table options as typed. They only explain a difference: one job can be typed in many ways."""
    closed: str | None = None
    """Why nothing can be added to a job that an earlier release stored."""

    @staticmethod
    def of(facts: dict[str, Any], options: dict[str, Any] | None = None) -> "Identity":
        def as_text(values: dict[str, Any]) -> dict[str, str]:
            return {name: str(value) for name, value in values.items() if value is not None}

        return Identity(as_text(facts), as_text(options or {}))

    @property
    def fingerprint(self) -> str:
        return content_hash(msgspec.json.encode(self.facts, order="sorted"))

    def of_the_question(self) -> "Identity":
        """Without the learner's settings and version."""
        facts = {
            name: each for name, each in self.facts.items() if name.split()[0] not in ("kernel", "param")
        }
        return replace(self, facts=facts)

    def check_same(self, stored: "Identity", folder: Path) -> None:
        """Raise InputError, naming what differs, unless the folder's job is this one."""
        if stored.closed and not self.closed:
            raise InputError(
                f"{folder} holds a job {stored.closed}, so this release cannot add to it. "
                "`fullrobin report` still reads it. Choose another --out."
            )
        if self.closed and not stored.closed:
            raise InputError(
                f"{folder} holds a later run, which this one would overwrite. Choose another folder."
            )
        facts = _changes(stored.facts, self.facts)
        if not facts:
            return
        options = _changes(stored.options, self.options)
        if options and facts.keys() & _TABLE_FACTS:
            facts = {name: change for name, change in facts.items() if name not in _TABLE_FACTS} | options
        if len(facts) > 1:
            facts = {
                name: facts[name] for name in facts if name not in ("plan", "times")
            } or facts  # They follow.
        advice = "Choose another --out."
        if list(facts) == ["tolerance"]:
            advice = "For another tolerance, use `fullrobin report` with --tolerance."
        raise InputError(f"{folder} holds another job: {'; '.join(facts.values())}. {advice}")


def identify(
    workload: Workload, labels: Labels, config: Any, options: dict[str, Any] | None, **more: str | None
) -> Identity:
    """`config` is the job's own dataclass of settings, and `more` are its further facts."""
    data, metric = workload.dataset, workload.measure
    names = (labels.inputs, labels.groups, labels.test_groups, labels.classes)
    table = (labels.target, *(", ".join(some) for some in names), dataset_hash(data))
    plan = workload.plan if workload.folds is None else (workload.plan, workload.folds)
    facts = {
        **dict(zip(_TABLE_FACTS, table, strict=True)),
        **{setting.name: getattr(config, setting.name) for setting in fields(config)},
        **more,
        **learner_facts(workload.learner, workload.own_metric),
        "naive": content_hash(pack(data.naive)) if metric.counted and data.naive is not None else None,
        "plan": None if plan is None else content_hash(pack(plan)),
    }
    return Identity.of(facts, options)


def users_baseline(problem: Problem) -> dict[str, str]:
    """As a fact, if there is one."""
    own = [guess.values for guess in problem.guesses if guess.is_users]
    return {"baseline": content_hash(pack(own))} if own else {}


def learner_facts(learner: Learner, metric: OwnMetric | None = None) -> dict[str, Any]:
    facts: dict[str, Any] = {"learner": learner.name, "seed": learner.seed, "repeats": learner.repeats}
    facts["--inputs"] = learner.inputs
    params = learner.settings()
    if learner.registered:
        facts["kernel"] = learner.traits.models_version
    elif learner.estimator is not None:
        facts["estimator"] = content_hash(pickled(learner.estimator, "learner"))
    if metric and metric.function is not None:
        facts["function"] = content_hash(
            pickled((metric.function, metric.score, metric.probabilities), "metric")
        )
    code = Fingerprint.of(learner, metric)
    facts |= {_FILE + name: digest for name, digest in code.files.items()}
    facts |= {_PACKAGE + name: version for name, version in code.packages.items()}
    facts["config"] = learner.config or None
    return facts | {f"param {name}": value for name, value in params.items()}


def _code(facts: dict[str, str]) -> Fingerprint:
    def those(prefix: str) -> dict[str, str]:
        return {name.removeprefix(prefix): value for name, value in facts.items() if name.startswith(prefix)}

    return Fingerprint(files=those(_FILE), packages=those(_PACKAGE))


def _changes(before: dict[str, str], after: dict[str, str]) -> dict[str, str]:
    changes = {}
    if before.get("learner") == after.get("learner") and (code := _code(before).differences(_code(after))):
        is_plain = is_built_in(after.get("metric", after.get("loss", "")))
        whose = "the learner's" if is_plain else "the learner's or metric's"
        changes["code"] = f"{whose} code changed ({code})"
    for name in {**after, **before}:
        was, now = before.get(name, "not given"), after.get(name, "not given")
        if was != now and not name.startswith((_FILE, _PACKAGE)):
            what = _WORDS.get(name, name if name.startswith("--") else f"--{name}")
            unreadable = any(len(text) > LONGEST_SHOWN or re.search(r"[^ -~]", text) for text in (was, now))
            changes[name] = f"{what} changed" if unreadable else f"{what} was {was} and is now {now}"
    return changes
