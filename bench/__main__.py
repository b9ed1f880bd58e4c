"""The command line: python -m bench."""

import argparse
import json
import signal
import sys
from dataclasses import asdict
from pathlib import Path

import batchdev
from tests.vm import host
from tests.vm.errors import HarnessError

from . import catalog, compare, fits, page, places, plots, tables, targets
from .rows import INSTRUCTIONS, NANOSECONDS, BenchError, Results

RESULTS = places.OUTPUT / "results.json"
DOCS = host.CHECKOUT / "docs"


def _measure(arguments: argparse.Namespace) -> Results:
    parts = arguments.parts or catalog.PARTS
    quick, module = arguments.quick, arguments.sys_batch_ko
    results = Results(quick=quick, partial=bool(arguments.parts or arguments.where))
    driver = batchdev.backend() != "emulator"
    if arguments.where != "guest":
        output, results.places["native"] = places.run_natively(
            parts, quick=quick, driver=driver, directory=arguments.directory
        )
        results.add(output, NANOSECONDS)
    if arguments.where == "guest" or not (arguments.where or (driver and not module)):
        output, results.places["guest"] = places.run_in_guests(
            parts, quick=quick, sys_batch=module, latest=arguments.latest
        )
        results.add(output, INSTRUCTIONS)
    return results


def _run(arguments: argparse.Namespace) -> None:
    if unknown := set(arguments.parts) - set(catalog.PARTS):
        raise BenchError(f"no part is named {min(unknown)}; choose from {' '.join(catalog.PARTS)}")
    if arguments.sys_batch_ko and not arguments.sys_batch_ko.is_file():
        raise BenchError(f"{arguments.sys_batch_ko} is not a file")
    # Old figures must not pass for those of a run that failed.
    RESULTS.unlink(missing_ok=True)
    results = _measure(arguments)
    results.fits = fits.fit_all(results)
    results.targets = targets.judge(results)
    RESULTS.write_text(json.dumps(asdict(results), indent=1) + "\n")
    plots.draw(results, places.OUTPUT)

    met = sum(target["met"] for target in results.targets)
    print(tables.report(results))
    print(f"All answers agree. {met} of {len(results.targets)} targets are met.")
    if results.quick:
        print("A quick run checks answers: its figures are rough.")
    print(f"Results and plots are in {places.OUTPUT.relative_to(host.CHECKOUT)}/.")


def _docs(_arguments: argparse.Namespace) -> None:
    results = Results.load(RESULTS)
    if results.quick or results.partial:
        raise BenchError("the docs take only a whole run: first `make bench`, with no options")
    for path in (host.CHECKOUT / "README.md", DOCS / "performance.md"):
        path.write_text(page.filled(path.read_text(), results))
    plots.draw(results, DOCS / "plots", ["sweep"])


def _compare(arguments: argparse.Namespace) -> None:
    changes = compare.changes(Results.load(arguments.old), Results.load(arguments.new))
    print(compare.report(changes))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench")
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    run = actions.add_parser("run", help="measure, check the answers, and report")
    run.set_defaults(action=_run)
    run.add_argument("--quick", action="store_true", help="just enough to check the answers")
    run.add_argument("--where", choices=("native", "guest"), help="measure only there")
    run.add_argument("--latest", action="store_true", help="fetch the newest kernel if need be")
    run.add_argument("--sys-batch-ko", type=Path, help="load this in the guest, not our own")
    run.add_argument(
        "--directory", type=Path, default=Path("/dev/shm"), help="for made-up files (%(default)s)"
    )
    run.add_argument("parts", nargs="*", help=f"any of: {' '.join(catalog.PARTS)}")
    docs = actions.add_parser("docs", help="put the latest results in the README and the docs")
    docs.set_defaults(action=_docs)
    changes = actions.add_parser("compare", help="show how each instruction count has changed")
    changes.set_defaults(action=_compare)
    changes.add_argument("old", type=Path, help="a copy of an earlier results.json")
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
