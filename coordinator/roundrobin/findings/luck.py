"""How much of a result could be luck: of the starting weights, or of the test rows."""

import math

import numpy as np

from fullrobin.common.arrays import Floats
from fullrobin.coordinator.engine.results import Results
from fullrobin.coordinator.roundrobin.findings.summary import FullModel, SeedNoise

CHANCE_LEVEL = 0.025


def full_model(results: Results, task: int, baseline_error: float) -> FullModel | None:
    if task not in results.details:
        return None
    train_error, test_error = float(results.train_error[task]), float(results.test_error[task])
    known_train_error = train_error if math.isfinite(train_error) else None
    if test_error >= baseline_error:
        return FullModel(known_train_error, test_error, "no better")
    lucky = chance_of_such_a_win(results.details[task]) > CHANCE_LEVEL
    return FullModel(known_train_error, test_error, "within chance" if lucky else "better")


def chance_of_such_a_win(excess_by_block: Floats) -> float:
    """An exact sign-flip test: how often the model would do so well if each block were a coin toss."""
    flipped = np.zeros(1)
    for excess in excess_by_block:
        flipped = np.concatenate([flipped, flipped + excess])
    # Flipping some blocks gives a total at least as good just when their excess is not negative.
    return float((flipped >= 0).mean())


def seed_noise(results: Results, retrains: tuple[int, ...], tolerance: float) -> SeedNoise | None:
    first_retrain = len(results.done) - len(retrains)
    again = results.test_error[first_retrain:]
    squares, freedom = 0.0, 0
    for task in sorted(set(retrains)):
        errors = np.append(again[np.array(retrains) == task], results.test_error[task])
        errors = errors[~np.isnan(errors)]
        if len(errors) > 1:
            squares += float(errors.var()) * len(errors)
            freedom += len(errors) - 1
    if not freedom:
        return None
    spread = math.sqrt(squares / freedom)
    within = np.abs(results.test_error[:first_retrain] - tolerance) < 2 * spread
    return SeedNoise(int(np.count_nonzero(~np.isnan(again))), spread, int(np.count_nonzero(within)))
