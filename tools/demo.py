"""Run two real jobs through batchdev, and check their answers and their counts."""

import argparse
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import batchdev

CHECKOUT = Path(__file__).resolve().parents[1]


def plain_checksum(top: str) -> str:
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(top) for name in names]
    files = [path for path in map(Path, sorted(paths)) if path.is_file() and not path.is_symlink()]
    checksum = hashlib.sha256()
    for file in files:
        checksum.update(file.read_bytes())
    return f"{len(files)} files, SHA-256 {checksum.hexdigest()}"


def plain_du(top: str) -> str:
    return subprocess.check_output(["du", "-sk", top], text=True).strip()


def fields(text: str) -> dict[str, str]:
    pairs = (line.partition(":") for line in text.splitlines())
    return {name: value.strip() for name, _, value in pairs}


def show(label: str, value: str) -> None:
    print(f"  {label:<14}{value.expandtabs(1)}", flush=True)


def run_job(command: list[str | Path], backend: str, reference: str, expected: str) -> list[str]:
    """Run an example with -v, show what it did, and return what is wrong with that."""
    environment = os.environ | {"BATCHDEV_BACKEND": backend}
    job = subprocess.run(command, env=environment, capture_output=True, text=True)
    if job.returncode:
        return [f"it ended with status {job.returncode}: {job.stderr}"]
    report, _, fdinfo = map(fields, job.stderr.partition("fdinfo:\n"))
    answer, problems = job.stdout.strip(), []
    show("backend", report["backend"])
    show("calls", f"{report['calls']} in {report['crossings']} crossings")
    if backend != "emulator":
        counted = fdinfo.get("calls", "no")
        show("fdinfo", f"the driver ran {counted} calls in {fdinfo.get('entries', 'no')} entries")
        if counted != report["calls"]:
            problems.append("the driver did not run every call")
    show("batchdev", answer)
    show(reference, expected)
    if answer != expected:
        problems.append("the answers differ")
    return problems


def conclude(problems: list[str]) -> bool:
    show("FAILED" if problems else "ok", "; ".join(problems) or "the answers match")
    return not problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("top", metavar="DIRECTORY")
    parser.add_argument("--driver", action="store_true", help="fail if the driver is not in use")
    args = parser.parse_args()
    backend, top = batchdev.backend(), args.top
    if backend == "emulator" and args.driver:
        sys.exit("demo: the driver is not in use; `batchdev doctor` says why")
    where = "the emulator, with no driver" if backend == "emulator" else "/dev/batch"
    print(f"\n=== Linux {os.uname().release}, through {where} ===")

    print(f"\nC: the disk usage of {top}, with its stat calls in batches", flush=True)
    du: list[str | Path] = [CHECKOUT / "build/examples/du", "-v", top]
    passed = conclude(run_job(du, backend, "du -s", plain_du(top)))

    print(f"\nPython: every file in {top}, read by open-read-close chains", flush=True)
    read: list[str | Path] = [sys.executable, CHECKOUT / "python/examples/read_files.py", "-v", top]
    passed &= conclude(run_job(read, backend, "plain Python", plain_checksum(top)))
    print()
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
