"""What makes two jobs the same one, so that a run resumes only from its own outcomes."""

import re
from dataclasses import asdict, dataclass
from pickle import PicklingError
from typing import Any

import msgspec

from fullrobin.common.dataset import Labels
from fullrobin.common.errors import InputError
from fullrobin.common.job import Learner, Workload
from fullrobin.common.learners.settings import KERNEL_VERSION, resolve_settings
from fullrobin.common.learners.sources import code_hash
from fullrobin.common.packing import content_hash, dataset_hash

LONGEST_SHOWN = 60


@dataclass(frozen=True)
class Identity:
    facts: dict[str, str]
    """All that decides the outcomes."""
    options: dict[str, str]
    """The table options as typed. They only explain a difference: one job can be typed in many ways."""

    @property
    def fingerprint(self) -> str:
        return content_hash(msgspec.json.encode(self.facts, order="sorted"))

    def differences(self, stored: "Identity") -> list[str]:
        facts = _changes(stored.facts, self.facts)
        options = _changes(stored.options, self.options)
        if options and facts.keys() & _TABLE_FACTS:
            facts = {name: change for name, change in facts.items() if name not in _TABLE_FACTS} | options
        if len(facts) > 1:
            facts.pop(_PLAN_FACT, None)  # It follows from the others.
        return list(facts.values())


_PLAN_FACT = "the plan of trainings"
_TABLE_FACTS = ("the target", "the inputs", "the groups", "the test groups", "the classes", "the data")


def identify(
    workload: Workload, labels: Labels, settings: dict[str, Any], options: dict[str, Any]
) -> Identity:
    """`settings` are the command's own facts, by option name, such as `{"--search": "hansel"}`."""
    job = workload.job
    names = (labels.inputs, labels.groups, labels.test_groups, labels.classes)
    table = (labels.target, *(", ".join(some) for some in names), dataset_hash(workload.dataset))
    facts = {
        **dict(zip(_TABLE_FACTS, table, strict=True)),
        **_learner_facts(job.learner),
        "--metric": job.metric,
        "--seed": job.seed,
        "--repeats": job.repeats,
        **settings,
        _PLAN_FACT: None if job.plan is None else content_hash(job.plan.astype("<u2").tobytes()),
    }
    return Identity(_as_text(facts), _as_text(options))


def _learner_facts(learner: Learner) -> dict[str, Any]:
    facts: dict[str, Any] = {"--learner": learner.name}
    params = learner.params
    if learner.built_in:
        params = asdict(resolve_settings(learner))
        facts["the kernel's version"] = KERNEL_VERSION
    elif learner.estimator is not None:
        from loky.backend.reduction import dumps

        try:
            facts["the learner's settings"] = content_hash(bytes(dumps(learner.estimator)))
        except (TypeError, PicklingError) as error:
            raise InputError(f"The learner cannot be copied to another process: {error}.") from error
    else:
        facts["the learner's code"] = code_hash(learner)
    return facts | {f"--param {name}": value for name, value in params.items()}


def _as_text(values: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in values.items() if value is not None}


def _changes(before: dict[str, str], after: dict[str, str]) -> dict[str, str]:
    changes = {}
    for name in {**after, **before}:
        was, now = before.get(name, "not given"), after.get(name, "not given")
        if was != now:
            unreadable = any(len(text) > LONGEST_SHOWN or re.search(r"[^ -~]", text) for text in (was, now))
            changes[name] = f"{name} changed" if unreadable else f"{name} was {was} and is now {now}"
    return changes
