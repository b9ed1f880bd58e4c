"""Time jobs on the backend that BATCHDEV_BACKEND names, and print rows as the C runner does."""

import argparse
import gc
import json
import os
import resource
import shutil
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import batchdev

from . import cases

_CONTENDED_ROUNDS = 3

Clock = Callable[[], int]


def _cpu_time_ns() -> int:
    """A guest's wall clock races while it waits for the host, as it does to start a program."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time_ns() + round((children.ru_utime + children.ru_stime) * 1e9)


def _sample(
    case: cases.Case, run: Callable[[], object], clock: Clock = time.perf_counter_ns
) -> tuple[int, str]:
    case.before()
    start = clock()
    returned = run()
    elapsed = clock() - start
    return elapsed, digest(case.after(returned))


def digest(answer: object) -> str:
    return f"{zlib.crc32(repr(answer).encode()):x}"


def _measure(
    name: str, case: cases.Case, rivals: dict[str, Callable[[], object]], rounds: int, clock: Clock
) -> None:
    backend = os.environ["BATCHDEV_BACKEND"]
    _, reference = _sample(case, next(iter(case.rivals.values())))
    with batchdev.Report() as report:
        _sample(case, case.job)
    if case.in_process and report.backend != backend:
        raise SystemExit(f"{name} ran on {report.backend}, not {backend}: {report.reason}")

    contenders = {backend: case.job} | rivals
    taken: dict[str, list[tuple[int, str]]] = {contender: [] for contender in contenders}
    for _ in range(min(rounds, _CONTENDED_ROUNDS) if case.rival_items else rounds):
        for contender, run in contenders.items():
            # Else real caches would be as the contender before had left them.
            if clock is not _cpu_time_ns and not case.rival_items:
                case.before()
                case.after(run())
            taken[contender].append(_sample(case, run, clock))
    for contender, samples in taken.items():
        ours = contender == backend
        items = case.items if ours else case.rival_items or case.items
        row = {
            "workload": name,
            "contender": contender,
            "n": items,
            "samples": [elapsed / items for elapsed, _ in samples],
            "answers": [answer for _, answer in samples],
            "expected": digest(case.expected) if ours and case.rival_items else reference,
        }
        print(json.dumps(row))


def _uring_rivals(paths: list[str], stack: ExitStack) -> dict[str, Callable[[], object]]:
    try:
        from . import uring

        return stack.enter_context(uring.rivals(paths))
    except (ImportError, OSError) as error:
        print(json.dumps({"workload": "jobs", "contender": "liburing", "absent": str(error)}))
        return {}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--items", type=int, required=True)
    parser.add_argument("--rounds", type=int, required=True)
    parser.add_argument("--rivals", action="store_true", help="time them too")
    parser.add_argument("--cpu-time", action="store_true", help="not the wall clock")
    parser.add_argument("jobs", nargs="+")
    arguments = parser.parse_args()

    clock = _cpu_time_ns if arguments.cpu_time else time.perf_counter_ns
    # As timeit does, so that no contender pays for another's garbage.
    gc.disable()
    with ExitStack() as stack:
        tree = cases.make_tree(arguments.work, "jobs", arguments.items)
        stack.callback(shutil.rmtree, tree)
        files = cases.Files(arguments.work, tree, cases.files_in(tree))
        extra = _uring_rivals(files.paths, stack) if arguments.rivals else {}
        for name in arguments.jobs:
            with cases.case(name, files) as case:
                rivals = case.rivals | ({"liburing": extra[name]} if name in extra else {})
                _measure(name, case, rivals if arguments.rivals else {}, arguments.rounds, clock)


if __name__ == "__main__":
    main()
