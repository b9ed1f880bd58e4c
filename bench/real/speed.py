"""Time the works, warm and cold, and print rows as the C runner does."""

import argparse
import gc
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from .. import catalog
from ..jobs.cases import files_in
from ..jobs.speed import digest
from . import mirror, repository, unchanged, works
from .disk import Disk, NoDiskError
from .works import Tree, Way, Work

WORKS = works.WORKS | repository.WORKS | mirror.WORKS | unchanged.WORKS


def _sample(work: Work, way: Way, empty_cache: Callable[[], None] | None) -> tuple[int, str]:
    work.before()
    if empty_cache:
        empty_cache()
    start = time.perf_counter_ns()
    returned = way()
    elapsed = time.perf_counter_ns() - start
    return elapsed, digest(work.after(returned))


def measure(
    name: str, work: Work, rounds: int, expected: str, empty_cache: Callable[[], None] | None = None
) -> None:
    print(json.dumps({"table": "cold" if empty_cache else "warm"}))
    ways = [*work.ours.items(), *((rival, way) for rival, way in work.rivals.items() if way)]
    taken: dict[str, list[tuple[int, str]]] = {contender: [] for contender, _ in ways}
    for _ in range(rounds):
        for contender, way in ways:
            taken[contender].append(_sample(work, way, empty_cache))
        # So that no contender always goes first.
        ways.append(ways.pop(0))
    for contender in work.ours | work.rivals:
        row: dict[str, object] = {"workload": name, "contender": contender}
        if contender in taken:
            row |= {
                "title": work.title,
                "ours": contender in work.ours,
                "n": work.items,
                "samples": [elapsed / work.items for elapsed, _ in taken[contender]],
                "answers": [answer for _, answer in taken[contender]],
                "expected": expected,
            }
        else:
            row["absent"] = "not installed"
        print(json.dumps(row))


def _survey(top: str, scratch: Path, plan: catalog.RealPlan, cleanup: ExitStack) -> Tree:
    entries = 1 + sum(len(directories) + len(others) for _, directories, others in os.walk(top))
    files = [path for path in files_in(top) if not os.path.islink(path)][: catalog.TREE_FILES]
    return Tree(top, entries, files, plan.suffix, plan.branch, scratch, cleanup)


def main(cleanup: ExitStack) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--work", type=Path, required=True, help="an empty directory")
    parser.add_argument("--tree", required=True)
    parser.add_argument("--disk", type=lambda home: Disk(Path(home)), help="that holds both")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("name", choices=WORKS)
    arguments = parser.parse_args()

    plan = catalog.QUICK_REAL if arguments.quick else catalog.WHOLE_REAL
    try:
        work = WORKS[arguments.name](_survey(arguments.tree, arguments.work, plan, cleanup))
    except NoDiskError as error:
        print(f"{arguments.name} is left out: {error}", file=sys.stderr)
        return
    # As timeit does, so that no contender pays for another's garbage.
    gc.disable()
    *_, reference = work.rivals.values()
    assert reference
    # This also warms the cache.
    _, expected = _sample(work, reference, None)
    rounds = plan.slow_rounds if work.writes else plan.rounds
    measure(arguments.name, work, min(rounds, work.rounds or rounds), expected)
    if arguments.disk and work.also_cold:
        rounds = min(plan.slow_rounds, work.cold_rounds or plan.slow_rounds)
        measure(arguments.name, work, rounds, expected, arguments.disk.mount)


if __name__ == "__main__":
    with ExitStack() as stack:
        main(stack)
