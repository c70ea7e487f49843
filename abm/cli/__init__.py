"""The `abm` command: argument parsing only. Each command imports its work when it runs."""

import atexit
import errno
import gc
import sys
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from functools import partial
from io import TextIOWrapper
from typing import Annotated, Any

import typer

from abm.cli import evidence, panels, run, serve, sweep
from abm.config.errors import InputError, Remark

_CURES = {
    **dict.fromkeys(
        (errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "; make room, then repeat the command"
    ),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "; choose a place that you may use"),
}

app = typer.Typer(
    help="How should a group turn yes/no judgements into one decision, and at what cost?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (run, evidence, sweep, serve, panels):
    for command in module.COMMANDS:
        app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"consensus-abm {version('consensus-abm')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the release.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Exit with 2 for bad input, 1 for other failures and 130 for Ctrl-C."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would redirect in a legacy code page
    atexit.register(gc.freeze)  # sweeping up every imported object at exit takes 0.2 s
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", Remark)
            warnings.showwarning = partial(_show_warning, warnings.showwarning)
            app()
    except InputError as error:
        _fail(str(error), 2)
    except BrokenExecutor:
        _fail("a worker died, perhaps for lack of memory; run again, or with fewer --workers", 1)
    except MemoryError:
        _fail("out of memory; try a smaller group or fewer --workers", 1)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        _fail(cause + _CURES.get(error.errno or 0, ""), 1)


def _show_warning(usual: Callable[..., None], message: object, *details: Any) -> None:
    if isinstance(message, Remark):
        print(f"note: {message}", file=sys.stderr)
    else:
        usual(message, *details)


def _fail(message: str, status: int) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)
