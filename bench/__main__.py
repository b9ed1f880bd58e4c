"""The command line: python -m bench."""

import argparse
import signal
import sys
from collections.abc import Iterable
from pathlib import Path

import batchdev
from tests.vm import host
from tests.vm.errors import HarnessError

from . import catalog, compare, fits, page, places, plots, tables, targets
from .rows import INSTRUCTIONS, NANOSECONDS, BenchError, Results

RESULTS = places.OUTPUT / "results.json"
DOCS = host.CHECKOUT / "docs"
PLACES = ("native", "guest")


def _kept(place: str) -> Path:
    """Where a place's last whole run is kept, so that the docs can take the two from two runs."""
    return places.OUTPUT / f"whole-{place}.json"


def _measure(place: str, arguments: argparse.Namespace) -> Results:
    parts, quick = arguments.parts or catalog.PARTS, arguments.quick
    whole = not (arguments.parts or quick)
    if whole:
        _kept(place).unlink(missing_ok=True)
    results = Results(quick=quick)
    if place == "native":
        output, results.places[place] = places.run_natively(
            parts, quick=quick, driver=_has_driver(), directory=arguments.directory
        )
        results.add(output, NANOSECONDS)
    else:
        output, results.places[place] = places.run_in_guests(
            parts, quick=quick, sys_batch=arguments.sys_batch_ko, latest=not arguments.no_latest
        )
        results.add(output, INSTRUCTIONS)
    if whole:
        results.save(_kept(place))
    return results


def _has_driver() -> bool:
    return batchdev.backend() != "emulator"


def _analysed(runs: Iterable[Results]) -> Results:
    results = Results()
    for run in runs:
        results.join(run)
    results.fits = fits.fit_all(results)
    results.targets = targets.judge(results)
    return results


def _chosen_places(arguments: argparse.Namespace) -> tuple[str, ...]:
    if arguments.where:
        return (arguments.where,)
    return ("native",) if _has_driver() and not arguments.sys_batch_ko else PLACES


def _run(arguments: argparse.Namespace) -> None:
    if unknown := set(arguments.parts) - set(catalog.PARTS):
        raise BenchError(f"no part is named {min(unknown)}; choose from {' '.join(catalog.PARTS)}")
    if arguments.sys_batch_ko and not arguments.sys_batch_ko.is_file():
        raise BenchError(f"{arguments.sys_batch_ko} is not a file")
    # Old figures must not pass for those of a run that failed.
    RESULTS.unlink(missing_ok=True)
    results = _analysed(_measure(place, arguments) for place in _chosen_places(arguments))
    results.save(RESULTS)
    plots.draw(results, places.OUTPUT)

    met = sum(target["met"] for target in results.targets)
    print(tables.report(results))
    if results.quick:
        print("A quick run checks answers: its figures are rough.")
    elif changes := compare.changes(compare.released(), compare.counts(results)):
        print(compare.report(changes, "the last release's"))
    print(f"All answers agree. {met} of {len(results.targets)} targets are met.")
    print(f"Results and plots are in {places.OUTPUT.relative_to(host.CHECKOUT)}/.")


def _docs(_arguments: argparse.Namespace) -> None:
    for place in PLACES:
        if not _kept(place).exists():
            raise BenchError(f"the docs need a whole {place} run: first `make bench WHERE={place}`")
    results = _analysed(Results.load(_kept(place)) for place in PLACES)
    for path in (host.CHECKOUT / "README.md", DOCS / "performance.md"):
        path.write_text(page.filled(path.read_text(), results))
    plots.draw(results, DOCS / "plots", ["sweep"])


def _compare(arguments: argparse.Namespace) -> None:
    old = compare.counts(Results.load(arguments.old)) if arguments.old else compare.released()
    changes = compare.changes(old, compare.counts(Results.load(arguments.new)))
    if not changes:
        raise BenchError("the two runs have no instruction count in common")
    print(compare.report(changes, "the earlier run's" if arguments.old else "the last release's"))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench")
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    run = actions.add_parser("run", help="measure, check the answers, and report")
    run.set_defaults(action=_run)
    run.add_argument("--quick", action="store_true", help="just enough to check the answers")
    run.add_argument("--where", choices=PLACES, help="measure only there")
    run.add_argument("--no-latest", action="store_true", help="leave out the newest kernel")
    run.add_argument("--sys-batch-ko", type=Path, help="load this in the guest, not our own")
    run.add_argument(
        "--directory", type=Path, default=Path("/dev/shm"), help="for made-up files (%(default)s)"
    )
    run.add_argument("parts", nargs="*", help=f"any of: {' '.join(catalog.PARTS)}")
    docs = actions.add_parser("docs", help="put the latest results in the README and the docs")
    docs.set_defaults(action=_docs)
    changes = actions.add_parser("compare", help="show the instruction counts that have risen")
    changes.set_defaults(action=_compare)
    changes.add_argument(
        "--old", type=Path, help="a copy of an earlier results.json (the last release's)"
    )
    changes.add_argument("new", type=Path, nargs="?", default=RESULTS, help="(the latest)")
    return parser


def main() -> int:
    """Return 0 unless a step failed or an answer was wrong. A missed target is only reported."""
    arguments = _parser().parse_args()
    # Unwind, so that no guest or mount outlives us.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        arguments.action(arguments)
    except (BenchError, HarnessError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
