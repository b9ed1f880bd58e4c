"""The `batchdev` command."""

import argparse
import importlib
import signal
import sys

from . import __version__
from ._streams import Output

# The module _NAME gives each its add_arguments(parser) and main(args).
COMMANDS = {
    "du": "print the disk usage of each path",
    "doctor": "say which backend programs get, and how to get the driver",
}


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="batchdev", description="Make many Linux system calls in one kernel crossing."
    )
    parser.add_argument("--version", action="version", version=f"batchdev {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("--version", action="version", version=f"batchdev {__version__}")
        # Only the command that was asked for pays for its imports.
        if name in words:
            module = importlib.import_module(f"._{name}", __package__)
            module.add_arguments(command)
            command.set_defaults(main=module.main)
    return parser.parse_args(words)


def _run(words: list[str]) -> int:
    try:
        args = parse(words)
        status: int = args.main(args)
    except SystemExit as end:  # argparse's, after --help or a mistake
        return int(end.code or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (OSError, ValueError) as error:
        print(f"batchdev: {error}", file=sys.stderr)
        return 1
    return status


def main() -> int:
    # End quietly when the reader of a pipe leaves, as other commands do.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    output = Output(sys.stdout)
    sys.stdout, sys.stderr = output.text, Output(sys.stderr).text
    status = _run(sys.argv[1:])
    if output.error:
        print(f"batchdev: write error: {output.error.strerror}", file=sys.stderr)
        return status or 1
    return status
