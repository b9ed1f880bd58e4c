"""The command line: python -m bench."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

import batchdev
from tests.vm import host
from tests.vm.errors import HarnessError

from . import catalog, fits, page, places, plots, tables, targets
from .rows import INSTRUCTIONS, NANOSECONDS, BenchError, Results

RESULTS = places.OUTPUT / "results.json"
DOCS = host.CHECKOUT / "docs"


def _measure(arguments: argparse.Namespace) -> Results:
    parts = arguments.parts or catalog.PARTS
    quick, module = arguments.quick, arguments.sys_batch_ko
    results = Results(quick=quick, partial=bool(arguments.parts or arguments.where))
    driver = batchdev.backend() != "emulator"
    if arguments.where != "guest":
        results.places["native"] = places.describe_machine(arguments.directory)
        output = places.run_natively(
            parts, quick=quick, driver=driver, directory=arguments.directory
        )
        results.add(output, NANOSECONDS)
    if arguments.where == "guest" or not (arguments.where or (driver and not module)):
        results.places["guest"] = places.describe_guest(module)
        results.add(places.run_in_guest(parts, quick=quick, sys_batch=module), INSTRUCTIONS)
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
    results = Results(**json.loads(RESULTS.read_text())) if RESULTS.exists() else None
    if not results or results.quick or results.partial:
        raise BenchError("the docs take only a whole run: first `make bench`, with no options")
    path = DOCS / "performance.md"
    path.write_text(page.filled(path.read_text(), results))
    plots.draw(results, DOCS / "plots")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench")
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    run = actions.add_parser("run", help="measure, check the answers, and report")
    run.set_defaults(action=_run)
    run.add_argument("--quick", action="store_true", help="just enough to check the answers")
    run.add_argument("--where", choices=("native", "guest"), help="measure only there")
    run.add_argument("--sys-batch-ko", type=Path, help="load this in the guest, not our own")
    run.add_argument(
        "--directory", type=Path, default=Path("/dev/shm"), help="for native files (%(default)s)"
    )
    run.add_argument("parts", nargs="*", help=f"any of: {' '.join(catalog.PARTS)}")
    docs = actions.add_parser("docs", help="put the latest results in docs/performance.md")
    docs.set_defaults(action=_docs)
    return parser


def main() -> int:
    """Return 0 unless a step failed or an answer was wrong. A missed target is only reported."""
    arguments = _parser().parse_args()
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
