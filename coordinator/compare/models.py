"""From what a user writes, SPECs and their grids, to the list of models that a comparison tries."""

import copy
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product, takewhile
from typing import Any, TypeAlias

from fullrobin.common.errors import InputError, whole_number
from fullrobin.common.learners.evaluate import check_learner
from fullrobin.common.learners.program.command import is_command
from fullrobin.common.learners.registry import REGISTRY, Learner
from fullrobin.common.limits import MAX_LAGS, MAX_MODELS
from fullrobin.common.text import typed_value

EVERY_INPUT = "*"
LONGEST_SPEC = 10_000
DEEPEST = 10
_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_QUOTES = "\"'"

ColumnsOf: TypeAlias = Callable[[Learner], Sequence[str]]
"""The inputs that a learner could do without."""


@dataclass(frozen=True)
class Model:
    name: str
    learner: Learner
    lags: int | None
    drop: tuple[str, ...] = ()


@dataclass(frozen=True)
class Defaults:
    """What holds for every model that does not set it. Fields are named as the options are."""

    lags: int | None = None
    repeats: int = 1
    seed: int = 0
    inputs: str | None = None
    """For the user's own learners. The built-in ones always get prepared inputs."""
    depends: Any = None
    params: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Grid:
    """A learner, and the values to try for each of its settings."""

    learner: Any
    settings: dict[str, list[tuple[str, Any]]]
    """Each value comes after the way that it was written."""
    label: str | None = None
    """What to call its models, in place of the learner and the settings that they share."""

    def __str__(self) -> str:
        return self.label or str(self.learner)

    def models(self, shared: Defaults, columns: ColumnsOf) -> Iterator[list[Model]]:
        """For each combination of settings, the model with all inputs, and then those that drop some."""
        settings = {key: values for key, values in self.settings.items() if key != "drop"}
        for combination in product(*settings.values()):
            chosen = dict(zip(settings, combination, strict=True))
            shown = [key for key in chosen if not self.label or len(settings[key]) > 1]
            name = " ".join([str(self), *(f"{key}={chosen[key][0]}" for key in shown)])
            values = {key: value for key, (_, value) in chosen.items()}
            with naming(name):
                whole = Model(
                    name, lags=values.pop("lags", shared.lags), learner=self._learner(shared, values)
                )
                drops = self._drops(whole.learner, columns)
            if self.label and len(drops) == 1:
                yield [
                    replace(whole, name=f"{name} with all inputs"),
                    replace(whole, drop=_names(drops[0][1])),
                ]
            else:
                yield [
                    whole,
                    *(Model(f"{name} drop={w}", whole.learner, whole.lags, _names(v)) for w, v in drops),
                ]

    def first_learner(self, shared: Defaults) -> Learner:
        values = {key: each[0][1] for key, each in self.settings.items() if key not in ("drop", "lags")}
        with naming(str(self)):
            return self._learner(shared, values)

    def _drops(self, learner: Learner, columns: ColumnsOf) -> list[tuple[str, Any]]:
        drops: list[tuple[str, Any]] = []
        for written, value in self.settings.get("drop", ()):
            drops += (
                [(name, name) for name in columns(learner)] if written == EVERY_INPUT else [(written, value)]
            )
        if "drop" in self.settings and not drops:
            raise InputError("There is no input that drop=* could leave out.")
        return drops

    def _learner(self, shared: Defaults, values: dict[str, Any]) -> Learner:
        repeats, seed = values.pop("repeats", shared.repeats), values.pop("seed", shared.seed)
        is_built_in = isinstance(self.learner, str) and self.learner in REGISTRY
        inputs = values.pop("inputs", None if is_built_in else shared.inputs)
        learner, params = self.learner, shared.params | values
        try:
            if params and hasattr(learner, "set_params") and not isinstance(learner, type):
                learner, params = copy.deepcopy(learner).set_params(**params), {}
            made = Learner.of(learner, params, repeats, seed, inputs, None if is_built_in else shared.depends)
        except (TypeError, ValueError) as error:
            raise InputError(str(error)) from error
        check_learner(made)
        return made


@contextmanager
def naming(model: str) -> Iterator[None]:
    """Says which model an InputError is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In the model {model[:100]!r}: {error}") from error


def parse_spec(spec: str) -> Grid:
    """As in `mlp hidden=4,16 lags=2,10`. A comma inside brackets or quotes is part of a value."""
    with naming(spec):
        if len(spec) > LONGEST_SPEC:
            raise InputError(f"A SPEC has at most {LONGEST_SPEC:,} characters.")
        learner, *words = _split(spec.strip(), r"(?<![,=\s])\s+(?![,=\s])")
        if is_command(learner):  # Its own words come before the first setting.
            own = list(takewhile(lambda word: not re.match(r"[A-Za-z_]\w*\s*=", word), words))
            learner, words = " ".join([learner, *own]), words[len(own) :]
        elif not learner or re.search(r"[=,]", learner):
            raise InputError(
                'A SPEC begins with one learner, and its settings follow, as in "mlp hidden=4,16".'
            )
        settings: dict[str, list[tuple[str, Any]]] = {}
        for word in words:
            key, equals, values = (part.strip() for part in word.partition("="))
            if not equals or not key.isidentifier():
                raise InputError(
                    f"{word!r} is not SETTING=VALUE. Put quotes around a value that holds spaces."
                )
            if key in settings:
                raise InputError(f"{key} is given twice. To try several values, write {key}=A,B.")
            settings[key] = [(text, _value(text, key in ("drop", "name"))) for text in _split(values, ",")]
        labels = settings.pop("name", [("", None)])
        if len(labels) > 1 or isinstance(labels[0][1], list):
            raise InputError("A SPEC takes one name.")
        return Grid(learner.lower() if learner.lower() in REGISTRY else learner, settings, labels[0][1])


def grids_of(models: Any) -> list[Grid]:
    """From the Python API's `models`."""
    if isinstance(models, Mapping):
        return [replace(_grid_of(model), label=str(name)) for name, model in models.items()]
    if not isinstance(models, str | list | tuple):
        raise InputError('Give models as a dictionary, such as {"plain": "linear", "network": "mlp"}.')
    return [_grid_of(model) for model in ([models] if isinstance(models, str) else models)]


def most_lags(grids: Sequence[Grid], shared: int | None) -> int | None:
    """Those of the longest window, which decides the rows that all the models can be tested on."""
    lags = set()
    for grid in grids:
        with naming(str(grid)):
            own = [whole_number("Lags", value, 1, MAX_LAGS) for _, value in grid.settings.get("lags", ())]
        lags.add(max(own, default=shared))
    if None in lags and len(lags) > 1:
        raise InputError(
            "Only some of the models have lags, so they would not predict the same thing. "
            "Give each its lags=, or give --lags for the rest."
        )
    return max(filter(None, lags), default=shared)


def expand(grids: Sequence[Grid], shared: Defaults, columns: ColumnsOf) -> list[Model]:
    """In the order given."""
    for grid in grids:  # Before any is made, since a grid can be vast.
        _check_count(math.prod(map(len, grid.settings.values())))
    models: dict[str, Model] = {}
    for grid in grids:
        for whole, *dropping in grid.models(shared, columns):
            is_spare = dropping and any(replace(whole, name=name) == each for name, each in models.items())
            for model in dropping if is_spare else [whole, *dropping]:
                if models.setdefault(model.name, model) != model:
                    raise InputError(
                        f"Two different models are called {model.name!r}. Give each its own name."
                    )
            _check_count(len(models))
    if len(models) < 2:
        raise InputError(
            'A comparison needs at least two models, such as --model linear --model "mlp hidden=4,16".'
        )
    return list(models.values())


def _check_count(models: int) -> None:
    if models > MAX_MODELS:
        raise InputError(
            f"That makes at least {min(models, 10**9):,} models, and the limit is {MAX_MODELS}. "
            "Try fewer values."
        )


def _grid_of(model: Any) -> Grid:
    is_pair = isinstance(model, tuple) and len(model) == 2 and isinstance(model[1], Mapping)
    learner, settings = model if is_pair else (model, {})
    if isinstance(learner, str):
        grid = parse_spec(learner)
    else:
        grid = Grid(learner, {}, getattr(learner, "__name__", type(learner).__name__))
    for key, given in settings.items():
        values = given.tolist() if hasattr(given, "tolist") else given
        values = values if isinstance(values, list | range) else [values]
        if not values:
            raise InputError(f"The setting {key} has no value to try.")
        grid.settings[key] = [(str(value), value) for value in values]
    return grid


def _names(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list | tuple) else [value]))


def _value(text: str, is_name: bool) -> Any:
    if not text:
        raise InputError("A value is missing.")
    if text[0] in _QUOTES and text[-1] == text[0]:
        return text[1:-1]
    if text[0] in "[(" and text[-1] == _CLOSERS[text[0]]:
        return [_value(item, is_name) for item in _split(text[1:-1], ",") if item]
    if not is_name and "=" in text and text[0] != "{":
        raise InputError(f"{text!r} is not a value. Put a space between settings, and commas between values.")
    return text if is_name else typed_value(text)


def _split(text: str, separator: str) -> list[str]:
    """At each match of `separator` that is outside brackets and quotes."""
    cuts = {found.start(): found.end() for found in re.finditer(separator, text)}
    parts, start = [], 0
    awaited: list[str] = []
    for place, char in enumerate(text):
        if awaited and char == awaited[-1]:
            awaited.pop()
        elif awaited and awaited[-1] in _QUOTES:
            continue
        elif char in _CLOSERS or (char in _QUOTES and not text[place - 1 : place].isalnum()):
            awaited.append(_CLOSERS.get(char, char))
            if len(awaited) > DEEPEST:
                raise InputError(f"Its brackets go more than {DEEPEST} deep.")
        elif not awaited and place in cuts:
            parts.append(text[start:place])
            start = cuts[place]
    if awaited:
        raise InputError(f"It lacks a closing {awaited[-1]}.")
    return [part.strip() for part in (*parts, text[start:])]
