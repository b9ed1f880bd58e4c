"""`batchdev doctor`: which backend a program would get, and if not the driver, why."""

import argparse
import json
import os
import warnings
from dataclasses import asdict, dataclass

from . import BackendError, Batch, Report, __version__
from ._native import ffi, lib

# Well above the size at which auto prefers direct calls.
_TRIAL_CALLS = 64


@dataclass(frozen=True)
class _Findings:
    """The fields are the keys of --json."""

    version: str
    driver_in_use: bool
    backend: str | None
    calls: int
    crossings: int
    reason: str | None
    requirement: str | None
    cause: str
    remedy: str | None


def _run_trial() -> Report:
    """Run a small batch as any program would. The report is empty if none could run."""
    batch = Batch()
    ops = [batch.syscall("getpid") for _ in range(_TRIAL_CALLS)]
    with Report() as report, warnings.catch_warnings():
        # The diagnosis says the same as the warning or the error, and more.
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            batch.run()
        except (BackendError, ValueError):
            return Report()
    if any(op.result() != os.getpid() for op in ops):
        raise OSError(f"the {report.backend} backend gave wrong results for getpid")
    return report


def _examine() -> _Findings:
    report = _run_trial()
    in_use = report.backend in ("ring", "write")
    reason = lib.batchdev_diagnose(lib.BATCHDEV_BACKEND_DEFAULT)
    if reason == lib.BATCHDEV_REASON_NONE and not in_use:
        # The device opens, but a batch could not be run on it.
        reason = lib.BATCHDEV_REASON_DEVICE_ERROR
    name, cause, remedy = (
        ffi.string(text(reason)).decode()
        for text in (
            lib.batchdev_reason_name,
            lib.batchdev_reason_cause,
            lib.batchdev_reason_remedy,
        )
    )
    requirement = None
    if reason == lib.BATCHDEV_REASON_UNSUPPORTED and (unmet := lib.batchdev_unmet_requirement()):
        requirement, cause = ffi.string(unmet.name).decode(), ffi.string(unmet.cause).decode()
    return _Findings(
        version=__version__,
        driver_in_use=in_use,
        backend=report.backend,
        calls=report.calls,
        crossings=report.crossings,
        reason=None if reason == lib.BATCHDEV_REASON_NONE else name,
        requirement=requirement,
        cause=cause,
        remedy=remedy or None,
    )


def _print_for_people(findings: _Findings) -> None:
    print(f"backend: {findings.backend or 'none, so batches fail'}")
    if findings.backend:
        crossings = f"{findings.crossings} crossing{'s' * (findings.crossings != 1)}"
        print(f"trial:   {findings.calls} calls in {crossings}, with the right results")
    if findings.reason:
        print(f"driver:  not in use ({findings.reason})")
        if findings.requirement:
            print(f"unmet:   {findings.requirement}")
        print(f"cause:   {findings.cause}")
    else:
        print("driver:  in use")
    if findings.remedy:
        print(f"remedy:  {findings.remedy}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.epilog = "The exit status is 0 only if the driver is in use."


def main(args: argparse.Namespace) -> int:
    findings = _examine()
    if args.json:
        print(json.dumps(asdict(findings), indent=2))
    else:
        _print_for_people(findings)
    return 0 if findings.driver_in_use else 1
