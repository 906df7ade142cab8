"""`mlp`'s training for regression, in array operations that JAX and PyTorch both have.

`xp` is the library. Any leading axes are a batch of networks, whose single numbers have a last axis of 1.
Weights are flat: the hidden layer with its biases, then the output layer with its bias.
"""

from types import SimpleNamespace
from typing import Any, NamedTuple

from fullrobin.common.learners.kernels.mlp.fitter import noise_floor
from fullrobin.common.learners.kernels.network.layout import Layout
from fullrobin.common.learners.registry import Learner

SETTINGS = SimpleNamespace(**Learner("mlp").settings())
MEMORY = round(1 / (1 - SETTINGS.momentum))


class Rows(NamedTuple):
    x: Any
    """Inputs and a 1, by rows."""
    y: Any
    draws: Any
    """0 for padding."""


class Search(NamedTuple):
    weights: Any
    height: Any
    gradient: Any
    length: Any
    reach: Any
    past: Any
    """Each remembered step, its change of gradient and its inverse curvature, newest first."""
    recent_gain: Any
    steps: Any
    going: Any


def dot(a, b):
    return (a * b).sum(-1)[..., None]


def forward(xp, weights, x):
    units = SETTINGS.hidden
    first = weights[..., : -units - 1].reshape(*weights.shape[:-1], units, -1)
    z = xp.clip(first @ x, -3, 3)
    bump = (8 / 3) / (z * z + 3)
    hidden, second = z * (bump + 1 / 9), weights[..., -units - 1 : -1, None]
    return (second * hidden).sum(-2) + weights[..., -1:], hidden, bump, second


def objective(xp, weights, rows, decays):
    output, hidden, bump, second = forward(xp, weights, rows.x)
    errors, count = (output - rows.y) * rows.draws, dot(rows.draws, rows.draws)
    noise = (dot(errors, errors) + 1) / count + noise_floor(Layout(rows.x.shape[-2] - 1, SETTINGS.hidden, 1))
    first = 2.25 * second * (((bump - 2 / 9) ** 2 * errors[..., None, :]) @ rows.x.mT)
    parts = [
        first.reshape(*weights.shape[:-1], -1),
        (hidden @ errors[..., None])[..., 0],
        dot(errors, rows.draws),
    ]
    pull = decays * weights
    return (count * xp.log(noise) + dot(pull, weights)) / 2, xp.concatenate(parts, -1) / noise + pull


def least_gain(rows):
    return (6 + 0.08 * dot(rows.draws, rows.draws)) / SETTINGS.epochs


def begin(xp, weights, rows, decays):
    height, gradient = objective(xp, weights, rows, decays)
    zero, reach = 0 * height, SETTINGS.rate / xp.sqrt(dot(gradient, gradient))
    past = ((0 * weights, 0 * weights, zero),) * MEMORY
    return Search(weights, height, gradient, zero + 1, reach, past, 10 * least_gain(rows), zero, zero == 0)


def uphill(search):
    direction, shares = search.gradient, []
    for step, turn, curvature in search.past:
        shares.append(dot(step, direction) * curvature)
        direction = direction - shares[-1] * turn
    direction = direction * search.reach
    for (step, turn, curvature), share in zip(search.past[::-1], shares[::-1], strict=True):
        direction = direction + (share - dot(turn, direction) * curvature) * step
    return direction


def try_step(xp, search, rows, decays):
    """One pass over the rows, after which each network either moves or shortens its step."""
    step = -search.length * uphill(search)
    height, gradient = objective(xp, search.weights + step, rows, decays)
    promised, gain, turn = -dot(search.gradient, step), search.height - height, gradient - search.gradient
    moves, curvature, least = search.going & (gain > 1e-4 * promised), dot(step, turn), least_gain(rows)
    curved = moves & (curvature > 1e-4 * xp.sqrt(dot(turn, turn) * dot(step, step)))
    shifted = ((step, turn, 1 / curvature), *search.past[:-1])
    recent_gain = xp.where(
        moves, 0.7 * search.recent_gain + 0.3 * xp.minimum(gain, 30 * least), search.recent_gain
    )
    length = xp.where(moves, 1, search.length * xp.clip(0.5 * promised / (promised - gain), 0.1, 1))
    steps = search.steps + moves
    return Search(
        xp.where(moves, search.weights + step, search.weights),
        xp.where(moves, height, search.height),
        xp.where(moves, gradient, search.gradient),
        length,
        xp.where(curved, curvature / dot(turn, turn), xp.where(moves, 3 * search.reach, search.reach)),
        tuple(
            tuple(xp.where(curved, *pair) for pair in zip(new, old, strict=True))
            for new, old in zip(shifted, search.past, strict=True)
        ),
        recent_gain,
        steps,
        search.going & (recent_gain >= least) & (steps < SETTINGS.epochs) & (length > 1e-6),
    )


def prepare(xp, columns, draws, test):
    """From raw inputs and targets by rows: `Rows`, the test inputs, and the target's centre and spread."""
    weights = draws[..., None, :] / draws.sum(-1)[..., None, None]
    centre = dot(columns, weights)
    spread = xp.sqrt(dot((columns - centre) ** 2, weights))
    spread = xp.where(spread > 0, spread, 1)
    own, test = (columns - centre) / spread, (test - centre) / spread
    x, test_x = (xp.concatenate([part[..., :-1, :], 0 * part[..., :1, :] + 1], -2) for part in (own, test))
    return Rows(x, own[..., -1, :], draws), test_x, centre[..., -1, :], spread[..., -1, :]


def train_and_predict(xp, repeat_while_going, start, decays, test, columns, draws):
    rows, test_x, centre, spread = prepare(xp, columns, draws, test)
    search = begin(xp, start + 0 * centre, rows, decays)
    search = repeat_while_going(lambda search: try_step(xp, search, rows, decays), search)
    return centre + spread * forward(xp, search.weights, test_x)[0]
