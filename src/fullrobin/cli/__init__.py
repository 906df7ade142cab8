"""The command line: a file for each family of commands. Commands import what is heavy only when they run."""

import gc
import importlib
import io
import os
import signal
import sys
import threading
from typing import NoReturn

import click

from fullrobin.cli.jobs import BAD_INPUT, INTERRUPTED, complain
from fullrobin.common import VERSION
from fullrobin.common.errors import FullrobinError

COMMANDS = {
    "demo": "run",
    "run": "run",
    "compare": "compare",
    "judge": "judge",
    "report": "jobs",
    "committee": "committee",
    "predict": "committee",
    "study": "papers",
    "paper": "papers",
    "worker": "cluster",
    "keygen": "cluster",
    "status": "cluster",
    "lab": "lab",
}
"""Each command is the function of its name, in that file."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name
        )
        return command


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(VERSION, message="fullrobin %(version)s")
def cli() -> None:
    """Is your model's result real, or an accident of the years, sites or subjects that you trained on?

    fullrobin cross-validates the model over those groups, and trains it on every subset of them.
    Start with `fullrobin demo`.
    """


def _interrupt_again(ignored: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in some object's `__del__`."""
    if ignored.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, signal.raise_signal, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(ignored)


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # A group's name may be beyond the terminal's encoding.
    # fullrobin trains on threads of its own, and BLAS would only start idle ones to compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Start-up makes many objects and no garbage, and collecting at the usual rate is a tenth of a short run.
    gc.set_threshold(100_000)
    # Being told to stop is like Ctrl-C: what has been trained is stored first.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _interrupt_again
    try:
        sys.exit(cli.main(prog_name="fullrobin", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except FullrobinError as error:
        complain(f"Error: {error}")
        sys.exit(BAD_INPUT)
    except OSError as error:
        complain(f"Error: {error}")
        os._exit(BAD_INPUT)  # If it was stdout that failed, a normal exit would try it again.
    except MemoryError:
        complain("Error: This machine ran out of memory. Use fewer rows, inputs or --threads.")
        sys.exit(BAD_INPUT)
    except (click.Abort, KeyboardInterrupt):
        complain("Interrupted.")
        sys.exit(INTERRUPTED)
