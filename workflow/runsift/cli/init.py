"""`runsift init`: a config file with every setting explained and commented out."""

import argparse
from pathlib import Path

from runsift.cli.invocation import CONFIG_FILE
from runsift.problems import UsageError
from runsift.settings.reference import commented_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="*", help="folders of training logs to put in it")


def run(args: argparse.Namespace) -> None:
    try:
        with Path(CONFIG_FILE).open("x", encoding="utf-8") as file:
            file.write(commented_config(args.logs))
    except FileExistsError:
        raise UsageError(f"{CONFIG_FILE} exists already and is left as it is.") from None
    then = "Start" if args.logs else "Set `logs` in it, then start"
    print(f"Wrote {CONFIG_FILE}. {then} `runsift run` in this folder.")
