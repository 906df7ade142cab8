"""`backprop`: the papers' network, trained a row at a time by backpropagation with momentum."""

from fullrobin.common.learners.kernels.network import network_settings
from fullrobin.common.learners.registry import Traits

TRAITS = Traits(
    fitter=f"{__name__}.fitter:BackpropFitter",
    settings=network_settings(hidden=8, epochs=50, decay=0.0, rate=0.1, momentum=0.9),
    kernel=f"{__name__}.kernel",
    runs_in_thread=True,
    same_bits=True,
    has_weights=True,
    seed_matters=True,
    grain=16,  # A network in each lane of a vector.
)
