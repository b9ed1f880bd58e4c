"""`batchdev du`: the totals of `du -s`."""

import argparse
import errno
import os
import re
import sys
import threading
from types import TracebackType
from typing import Any

from . import _run
from ._native import ffi, lib

PROGRESS_SECONDS = 0.2
ERASE_LINE = "\r\x1b[K"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Sizes are in KiB. A file counts once, for the first PATH that reaches it. "
        "The exit status is 1 if anything could not be read."
    )
    parser.add_argument("paths", nargs="*", default=["."], metavar="PATH", help="default: .")
    parser.add_argument(
        "-b", "--bytes", action="store_true", help="print apparent sizes, in bytes, not disk usage"
    )
    parser.add_argument(
        "-x", "--one-file-system", action="store_true", help="leave out other file systems"
    )
    parser.add_argument("-s", "--summarize", action="store_true", help="accepted; always so")


class Screen:
    """Totals and complaints, and on a terminal a line of progress that gives way to them."""

    def __init__(self, usage: Any) -> None:
        self.usage = usage
        self.exception: BaseException | None = None
        self._lock = threading.Lock()
        self._progress_shown = False
        self._finished = threading.Event()

    def __enter__(self) -> "Screen":
        if sys.stderr.isatty():
            threading.Thread(target=self._show_progress, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._finished.set()
        self.write(sys.stderr, b"")

    def write(self, stream: Any, line: bytes) -> None:
        with self._lock:
            if self._progress_shown:
                print(ERASE_LINE, end="", file=sys.stderr, flush=True)
                self._progress_shown = False
            stream.buffer.write(line)
            stream.buffer.flush()

    def _show_progress(self) -> None:
        while not self._finished.wait(PROGRESS_SECONDS):
            line = f"{self.usage.files:,} files, {self.usage.bytes >> 20:,} MiB so far"
            with self._lock:
                if not self._finished.is_set():
                    print(ERASE_LINE + line, end="", file=sys.stderr, flush=True)
                    self._progress_shown = True


def _keep_exception(_: object, exception: BaseException, traceback: TracebackType | None) -> None:
    """An exception can't pass through C, so it waits until the library has returned."""
    if traceback:
        ffi.from_handle(traceback.tb_frame.f_locals["screen"]).exception = exception


def _complain(screen: Any, path: Any, error: int) -> int:
    # Quoted, so that a file's name can't send controls to the terminal.
    line = f"batchdev du: {os.fsdecode(ffi.string(path))!r}: {os.strerror(-error)}\n"
    ffi.from_handle(screen).write(sys.stderr, os.fsencode(line))
    return 0


ffi.def_extern("bdpy_du_complain", -errno.ECANCELED, _keep_exception)(_complain)


def main(args: argparse.Namespace) -> int:
    flags = lib.BATCHDEV_DU_ONE_FILE_SYSTEM if args.one_file_system else 0
    if len(args.paths) > 1:
        flags |= lib.BATCHDEV_DU_OVERLAPPING
    usage, made = ffi.new("struct batchdev_usage *"), ffi.new("struct batchdev_du **")
    screen = Screen(usage)
    context = ffi.new_handle(screen)
    _run.checked(lib.batchdev_du_new(made, flags, lib.bdpy_du_complain, context))
    failures = 0
    with ffi.gc(made[0], lib.batchdev_du_free) as du, screen:
        for argument in args.paths:
            path = re.sub(rb"(?<=.)//+\Z", b"/", os.fsencode(argument))
            result = _run.call(lib.batchdev_du_measure, du, lib.AT_FDCWD, path, usage)
            if screen.exception:
                raise screen.exception
            _run.checked(result)
            failures += usage.failures
            if usage.files:
                apparent = usage.apparent_bytes_high << 64 | usage.apparent_bytes
                size = (
                    apparent if args.bytes else -(-(usage.bytes_high << 64 | usage.bytes) // 1024)
                )
                screen.write(sys.stdout, b"%d\t%b\n" % (size, path))
    return 1 if failures else 0
