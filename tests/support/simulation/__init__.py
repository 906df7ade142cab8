"""The real scheduler and worker state machines, on a fake clock and network that replay from a seed.

From the tests folder: `python -m support.simulation FIRST COUNT`, with `--trace` to print every event.
"""
