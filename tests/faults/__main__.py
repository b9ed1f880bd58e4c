"""Sweep one job, print each thing that is wrong, and exit with 1 if there was any."""

import gc
import os
import random
import sys
import tempfile
from functools import partial
from itertools import groupby

from . import files
from .checks import Checks
from .jobs import JOBS
from .trial import Child, Trial

THREADS = 3
# A thread may find the work done when it starts.
TRIES_FOR_THREADS = 50


def _names_and_contents():
    return {path: entry.contents for path, entry in files.snapshot().items()}


def _chosen(faults, threads, seed):
    if threads == 1 or seed == "all":
        return faults
    choose = random.Random(seed).choice
    return [choose(list(of_call)) for _, of_call in groupby(faults, lambda fault: fault[1:])]


def sweep(job, threads, seed):
    """Yield each fault that the job met, and a list of what was then wrong."""
    layout = files.filled(job.layout, seed)
    run = partial(job.run, threads=threads)
    files.build(layout)
    expected = job.loop(), _names_and_contents()
    # This also leaves the children nothing to import.
    files.build(layout)
    before = files.snapshot()
    answer = run()
    checks = Checks(job, threads, before, files.snapshot(), answer)
    yield None, ["it differs from the loop"] * ((answer, _names_and_contents()) != expected)

    gc.freeze()
    child = Child(run)
    for _ in range(TRIES_FOR_THREADS):
        files.build(layout)
        undisturbed = Trial(child)
        if threads == 1 or len(undisturbed.threads) > 1:
            break
    else:
        yield None, ["no other thread took part"]
    now = files.snapshot()
    yield None, list(checks(None, undisturbed.outcome, now))
    for fault in _chosen(undisturbed.possible, threads, seed):
        if now != before:
            files.build(layout)
        trial = Trial(child, fault)
        now = files.snapshot()
        if trial.was_met:
            yield fault, list(checks(fault, trial.outcome, now))
        elif threads == 1:
            yield fault, ["the call was not made this time"]
    child.end()


def main(name, seed="1"):
    os.environ["BATCHDEV_BACKEND"] = "emulator"
    os.umask(0o022)
    job, trials, failures = JOBS[name], 0, 0
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as top:
        os.chdir(top)
        for threads in (1, THREADS) if job.has_threads else (1,):
            for fault, wrongs in sweep(job, threads, seed):
                trials += bool(fault)
                failures += bool(wrongs)
                for wrong in wrongs:
                    print(f"threads={threads}, {fault or 'no fault'}: {wrong}", flush=True)
    print(f"{name}: {failures} of {trials} trials failed with SEED={seed}")
    return int(failures > 0 or trials == 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
