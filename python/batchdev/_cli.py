"""The `batchdev` command, which is the C program's own code."""

import os
import signal
import sys

from ._native import ffi, lib


def run(arguments: list[str]) -> int:
    words = [ffi.new("char[]", os.fsencode(word)) for word in ["batchdev", *arguments]]
    status: int = lib.bd_command(len(words), ffi.new("char *[]", [*words, ffi.NULL]))
    return status


def main() -> int:
    # Undo what Python did at its start, so that these end the command as they end any other.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run(sys.argv[1:])
