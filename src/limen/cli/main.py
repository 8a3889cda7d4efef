"""The ``limen`` command: choosing a subcommand, and turning its faults into one message."""

import argparse
import atexit
import gc
import importlib
import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import limen
from limen.errors import InputError, LimenError

# Each is a module of this package, imported only when chosen so that --help is quick.
COMMANDS = {
    "app": "score skeletons and estimate their ages in the browser",
    "demo": "fit five traits to bundled data and estimate two ages",
    "counts": "fit a model to counts that are known only by their bins",
    "amounts": "fit a model to amounts, such as incomes, that are known only by brackets",
    "traits": "fit a model to ordinal traits and measurements",
    "models": "list the ready models, and write a blank score sheet",
    "age": "estimate the ages of cases",
    "group": "estimate a category of cases, such as sex",
    "validate": "measure how well a model estimates known ages",
    "mortality": "estimate the mortality of a cemetery",
    "batch": "run the fits of a job file",
    "reproduce": "reproduce the results of the two source publications",
    "setup": "install CmdStan and compile the programs ahead of time",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **options
        )
        # So that "--missing -1,-9" is an option and its value, as it is from Python 3.14.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message.rstrip('.')}. See {self.prog} --help.")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status: 2 for bad input, 1 for other failures."""
    if argv is None:
        # Most objects are made by imports and live to the end. Collecting less often, and not
        # at exit, saves the garbage collector from searching them again and again.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # CSV in a pipe is UTF-8, as in a file. A terminal shows what it can.
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            _show_warnings_plainly()
            try:
                return _run(list(sys.argv[1:] if argv is None else argv))
            finally:
                sys.stdout.flush()  # so that a closed pipe or a full disk is met here
    except LimenError as error:
        print(f"limen: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        _discard_output()
        return 141  # as if by SIGPIPE, like other commands whose reader has gone
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"limen: error: {place}{error.strerror or error}.", file=sys.stderr)
        _discard_output()
        return 1


def _run(argv: list[str]) -> int:
    parser = _Parser(prog="limen", description="Models for data seen only in bins or stages.")
    parser.add_argument("--version", action="version", version=f"limen {limen.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose)
        if argv[:1] == [name]:
            module = importlib.import_module(f"limen.cli.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            return module.run(command.parse_args(argv[1:])) or 0
    parser.parse_args(argv or ["--help"])  # no command was chosen: help, version or an error
    return 2


def _show_warnings_plainly() -> None:
    """Print each distinct warning once, as a line without a file name or source code."""
    shown = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print(f"limen: warning: {message}", file=sys.stderr)

    warnings.showwarning = show


def _discard_output() -> None:
    """Stop Python from failing again when it flushes standard output at exit."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
