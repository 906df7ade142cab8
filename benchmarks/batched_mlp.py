"""`mlp`'s first look at a regression, written for `jax.vmap`. It solves for the linear model directly.

Weights are flat: the hidden layer with its biases, then the output layer with its bias.
"""

from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from fullrobin.common.learners.kernels.mlp.habits import OF_NUMBERS
from fullrobin.common.learners.kernels.mlp.objective import LEAST_NOISE, NOISE_PER_INPUT
from fullrobin.common.learners.registry import Learner

SETTINGS = SimpleNamespace(**Learner("mlp", {"hidden": 8}).settings())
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
    scales: Any
    past: Any
    """Each remembered step, its change of gradient and its inverse curvature, newest first."""
    recent_gain: Any
    steps: Any
    going: Any


def forward(weights, x):
    units = SETTINGS.hidden
    z = jnp.clip(weights[: -units - 1].reshape(units, -1) @ x, -3, 3)
    bump = (8 / 3) / (z * z + 3)
    hidden, second = z * (bump + 1 / 9), weights[-units - 1 : -1, None]
    return (second * hidden).sum(0) + weights[-1], hidden, bump, second


def dot(a, b):
    return (a * b).sum(-1)


def objective(weights, rows, decays):
    """The height, its gradient, and the rows' number over their noise."""
    output, hidden, bump, second = forward(weights, rows.x)
    errors, count = (output - rows.y) * rows.draws, rows.draws.sum()
    noise = (dot(errors, errors) + 1 + NOISE_PER_INPUT * (len(rows.x) - 1)) / count + LEAST_NOISE
    first = 2.25 * second * (((bump - 2 / 9) ** 2 * errors) @ rows.x.T)
    gradient, pull = jnp.concatenate([first.ravel(), hidden @ errors, errors.sum()[None]]), decays * weights
    return (count * jnp.log(noise) + dot(pull, weights)) / 2, gradient / noise + pull, count / noise


def scales_of(weights, firmness, decays):
    units = SETTINGS.hidden
    first = jnp.repeat(0.02 + 0.4 * weights[-units - 1 : -1] ** 2, (len(weights) - units - 1) // units)
    return 1 / (firmness * jnp.append(first, jnp.full(units + 1, 2.0)) + decays)


def begin(weights, rows, decays):
    height, gradient, firmness = objective(weights, rows, decays)
    scales, past = scales_of(weights, firmness, decays), ((0 * weights, 0 * weights, 0.0),) * MEMORY
    reach = SETTINGS.rate / jnp.linalg.norm(gradient * scales)
    return Search(weights, height, gradient, 1.0, reach, scales, past, 10.0, 0, True)


def uphill(search):
    direction, shares = search.gradient, []
    for step, turn, curvature in search.past:
        shares.append(dot(step, direction) * curvature)
        direction = direction - shares[-1] * turn
    direction = direction * search.reach * search.scales
    for (step, turn, curvature), share in zip(search.past[::-1], shares[::-1], strict=True):
        direction = direction + (share - dot(turn, direction) * curvature) * step
    return direction


def try_step(search, rows, decays):
    """One pass over the rows, after which the network either moves or shortens its step."""
    step = -search.length * uphill(search)
    height, gradient, firmness = objective(search.weights + step, rows, decays)
    promised, gain, turn = -dot(search.gradient, step), search.height - height, gradient - search.gradient
    moves, curvature = gain > 1e-4 * promised, dot(step, turn)
    curved = moves & (curvature > 1e-4 * jnp.sqrt(dot(turn, turn) * dot(step, step)))
    shifted = ((step, turn, 1 / curvature), *search.past[:-1])
    worthwhile = (12 + 0.16 * rows.draws.sum()) / SETTINGS.epochs
    recent_gain = 0.7 * search.recent_gain + 0.3 * jnp.minimum(gain / worthwhile, 30)
    recent_gain = jnp.where(moves, recent_gain, search.recent_gain)
    length = jnp.where(moves, 1, search.length * jnp.clip(0.5 * promised / (promised - gain), 0.1, 1))
    steps = search.steps + moves
    scales = jnp.where(moves & (steps % 4 == 0), scales_of(search.weights, firmness, decays), search.scales)
    return Search(
        jnp.where(moves, search.weights + step, search.weights),
        jnp.where(moves, height, search.height),
        jnp.where(moves, gradient, search.gradient),
        length,
        jnp.where(curved, curvature / dot(turn * scales, turn), jnp.where(moves, 3, 1) * search.reach),
        scales,
        jax.tree.map(lambda new, old: jnp.where(curved, new, old), shifted, search.past),
        recent_gain,
        steps,
        (recent_gain >= 1) & (steps < SETTINGS.epochs) & (length > 1e-6),
    )


def prepare(columns, draws, test):
    """From raw inputs and targets by rows: `Rows`, the test inputs, and the target's centre and spread."""
    centre = dot(columns, draws / draws.sum())[:, None]
    spread = jnp.sqrt(dot((columns - centre) ** 2, draws / draws.sum()))[:, None]
    spread = jnp.where(spread > 0, spread, 1)
    own, test = (columns - centre) / spread, (test - centre) / spread
    return Rows(own.at[-1].set(1), own[-1], draws), test.at[-1].set(1), centre[-1], spread[-1]


def fit_linear(rows):
    inputs, count, drawn = len(rows.x) - 1, rows.draws.sum(), rows.x * rows.draws
    products, pulls, penalised = drawn @ rows.x.T, drawn @ rows.y, jnp.diag(jnp.arange(inputs + 1) < inputs)
    left = count - dot(jnp.linalg.solve(products + penalised, pulls), pulls)
    noise = jnp.minimum(left / jnp.maximum(count - inputs - 1, jnp.sqrt(count)), 0.98)
    return jnp.linalg.solve(
        products + jnp.clip(inputs * noise / (1 - noise), 1, 4 * count) * penalised, pulls
    )


def trust_in(weights, rows, members, decays):
    """`members` is groups by rows."""
    errors = jnp.stack([rows.y, forward(weights, rows.x)[0] - rows.y]) * rows.draws
    sizes, losses = members @ rows.draws, errors**2 @ members.T
    within = losses - (errors @ members.T) ** 2 * (sizes - 1) / jnp.maximum(sizes, 1) ** 2
    gains, shares, (straight, bent) = within[0] - within[1], sizes / sizes.sum(), losses.sum(1)
    gain = gains.sum()
    variance = ((gains - shares * gain) ** 2).sum() / dot(shares, 1 - shares)
    share, saved = gain / jnp.maximum(straight - bent, gain), gain * sizes.sum() / bent
    factors = [
        (share - OF_NUMBERS.least_within) / (OF_NUMBERS.most_within - OF_NUMBERS.least_within),
        jnp.where(shares.max() < 1, 1 - OF_NUMBERS.agreement * variance / gain**2, 1),
        1 - OF_NUMBERS.worth * (3 + dot(decays * weights, weights)) / saved,
    ]
    trust = jnp.clip(jnp.stack(factors), 0, 1).prod()
    return jnp.where(gain > 0, jnp.minimum(OF_NUMBERS.boldness * trust, 1), 0)


def train_and_predict(start, decays, groups, test, columns, draws, group):
    rows, test_x, centre, spread = prepare(columns, draws, test)
    linear = fit_linear(rows)
    residuals = rows.y - linear @ rows.x
    unit = jnp.minimum(2.1 * jnp.sqrt(dot(residuals**2, draws) / draws.sum()), 1)
    rows = rows._replace(y=residuals / unit)
    weights = jax.lax.while_loop(
        lambda search: search.going, lambda search: try_step(search, rows, decays), begin(start, rows, decays)
    ).weights
    trust = trust_in(weights, rows, 1.0 * (group == jnp.arange(groups)[:, None]), decays)
    return centre + spread * (linear @ test_x + trust * unit * forward(weights, test_x)[0])
