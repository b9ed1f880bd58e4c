"""`python -m batchdev`, which becomes the package's own copy of the native command."""

import os
import signal
import sys
from typing import NoReturn

COMMAND = os.path.join(os.path.dirname(__file__), "_command", "batchdev")


def run(arguments: list[str]) -> int:
    return os.spawnv(os.P_WAIT, COMMAND, ["batchdev", *arguments])


def main() -> NoReturn:
    # Python ignores these from its start, and the command would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, ["batchdev", *sys.argv[1:]])
