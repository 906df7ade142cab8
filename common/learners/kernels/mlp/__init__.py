"""`mlp`: a linear model, bent by a network as far as the groups bear it out. Both are fitted by L-BFGS."""

from fullrobin.common.learners.kernels.network import network_settings
from fullrobin.common.learners.registry import AUTO, Traits

TRAITS = Traits(
    fitter=f"{__name__}.fitter:MlpFitter",
    settings=network_settings(hidden=AUTO, epochs=300, decay=1.0, rate=0.5, momentum=0.85),
    kernel=f"{__name__}.kernel",
    runs_in_thread=True,
    same_bits=True,
    has_weights=True,
    has_log_link=True,
    seed_matters=True,
    models_version=3,
)
