"""The constants of `mlp`'s training. docs/learners.md says which tables they were tuned on."""

from typing import NamedTuple


class Habits(NamedTuple):
    """Those that differ between a number and classes. Each is a field of `MlpCall`."""

    input_prior: float
    """The first penalty on an input's weights, in a table of ten inputs and very many rows."""
    crowding: float
    """It grows by this share, times the inputs over the rows."""
    wariness: float
    """Penalties and doubts grow by this much where the groups' inputs lie wholly apart."""
    caution: float
    """A learnt penalty, over the one that the evidence favours."""
    kinship: float
    """An input's learnt penalty is drawn to the common one as if by so many weights."""
    firmness_per_row: float
    """How firmly a row fixes a weight into a unit that is fully heeded."""
    least_within: float
    most_within: float
    """No trust, and full trust, if this share of the network's gain lies within groups."""
    agreement: float
    """No trust if the groups' gains have this squared t statistic."""
    worth: float
    """No trust if the gain is this multiple of the penalty on the weights."""
    boldness: float
    """What the trust is multiplied by in the end, up to 1."""
    promise: float
    """The trust after a first look that earns the network a full training."""
    first_patience: float
    full_patience: float
    growing_patience: float
    """For each stage, how long to wait for small gains to add up, as a multiple of `epochs`."""
    gain_to_grow: float
    """The deviance that each weight must have saved before there are twice as many."""
    new_scale: float
    """Of added units' starting weights."""


OF_NUMBERS = Habits(
    input_prior=4.0,
    crowding=20.0,
    wariness=5.0,
    caution=3.4,
    kinship=3.0,
    firmness_per_row=0.05,
    least_within=0.5,
    most_within=0.75,
    agreement=1.2,
    worth=1.2,
    boldness=1.4,
    promise=0.4,
    first_patience=0.24,
    full_patience=1.0,
    growing_patience=0.9,
    gain_to_grow=12.5,
    new_scale=0.75,
)
OF_CLASSES = Habits(
    input_prior=2.8,
    crowding=25.0,
    wariness=4.0,
    caution=1.1,
    kinship=0.22,
    firmness_per_row=0.23,
    least_within=0.2,
    most_within=0.75,
    agreement=0.55,
    worth=0.2,
    boldness=1.1,
    promise=0.45,
    first_patience=0.06,
    full_patience=1.1,
    growing_patience=0.5,
    gain_to_grow=2.0,
    new_scale=0.24,
)
