"""The list of commands, and what all of them do with errors and warnings."""

import functools
import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer

from .. import __version__
from . import terminal
from .bench import bench
from .check import check
from .compile import compile
from .convert import convert
from .demo import demo
from .export import export
from .preview import preview
from .stats import stats

FAILED = 2  # as for a wrong argument; `check` keeps 1 for its findings

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"onewarp {__version__}")
        raise typer.Exit


@app.callback()
def onewarp(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.")
    ] = False,
) -> None:
    """Object-detection data from files to training batches. Start with `onewarp demo`."""


def _reported(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def reported(**arguments: Any) -> None:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: terminal.warn(str(message))
            try:
                command(**arguments)
            except BrokenPipeError:  # as with `| head`; Typer ends quietly
                raise
            except (ValueError, OSError, ImportError) as error:
                if os.environ.get("ONEWARP_TRACEBACK"):
                    raise
                terminal.fail(error)
                raise typer.Exit(FAILED) from None

    return reported


def run() -> None:
    """A termination unwinds as Ctrl-C does, which ends the workers and clears partial files."""
    for name in "SIGTERM", "SIGHUP":
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    app(prog_name="onewarp")


for command in demo, preview, check, stats, bench, export, convert, compile:
    app.command()(_reported(command))
