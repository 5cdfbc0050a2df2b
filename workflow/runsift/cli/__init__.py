"""The `runsift` command."""

import argparse
import importlib
import os
import sys

from runsift import __version__
from runsift.logbook import for_terminal
from runsift.problems import UsageError

# Each module has `add_arguments(parser)` and `run(args)`, and is imported only when it is the one asked for.
_COMMANDS = {
    "run": ("runsift.cli.run", "build the tables and reports from training logs"),
    "status": ("runsift.cli.status", "print the triage table of the last build"),
    "explain": ("runsift.cli.explain", "tell what a file or folder is taken for, and why"),
    "export": ("runsift.export", "write curves or a table as CSV or JSON lines"),
    "forget": ("runsift.cli.forget", "remove runs from the store"),
    "init": ("runsift.cli.init", "write a commented config file"),
}
USAGE_ERROR = 2


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="runsift", description="Which run is broken, which checkpoint to take, and is B better than A."
    )
    parser.add_argument("--version", action="version", version=f"runsift {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (module, summary) in _COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary.capitalize() + ".", allow_abbrev=False
        )
        if words[:1] == [name]:
            importlib.import_module(module).add_arguments(command)
    if words[:1] == ["run"]:
        args, rest = parser.parse_known_args(words)
        args.words = rest
    else:
        args = parser.parse_args(words)
    try:
        return int(importlib.import_module(_COMMANDS[args.command][0]).run(args) or 0)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UsageError, OSError) as error:
        print(f"Error: {for_terminal(str(error))}", file=sys.stderr)
        return USAGE_ERROR
