"""Show the busiest of these processes, or of all that exist at the start.

A Sampler opens their stat files once, and each round rereads them in one batch.
"""

import argparse
import itertools
import os
import time
from typing import NamedTuple

import batchdev

ROWS = 15
TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
PAGE_KIB = os.sysconf("SC_PAGESIZE") // 1024


class Process(NamedTuple):
    name: str
    ticks: int
    pages: int


def sample(sampler: batchdev.Sampler) -> tuple[float, dict[int, Process]]:
    processes = {}
    for line in sampler.sample(return_exceptions=True):
        if isinstance(line, OSError):
            continue  # It has ended.
        # The name may hold anything, even brackets.
        head, _, tail = line.rpartition(b")")
        pid, _, name = head.partition(b"(")
        fields = tail.split()
        ticks = int(fields[11]) + int(fields[12])
        processes[int(pid)] = Process(name.decode(errors="replace"), ticks, int(fields[21]))
    return time.monotonic(), processes


def print_busiest(before: dict[int, Process], after: dict[int, Process], seconds: float) -> None:
    used = {pid: max(now.ticks - before.get(pid, now).ticks, 0) for pid, now in after.items()}
    print(f"{'PID':>8} {'%CPU':>6} {'RSS KiB':>10}  NAME")
    for pid in sorted(used, key=lambda pid: -used[pid])[:ROWS]:
        share = 100 * used[pid] / TICKS_PER_SECOND / seconds
        print(f"{pid:8} {share:6.1f} {after[pid].pages * PAGE_KIB:10}  {after[pid].name}")
    print(end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pids", nargs="*", type=int, metavar="PID")
    parser.add_argument("-d", type=float, default=1, metavar="SECONDS", help="between rounds")
    parser.add_argument("-n", type=int, metavar="ROUNDS", help="default: until interrupted")
    args = parser.parse_args()
    pids = args.pids or [name for name in os.listdir("/proc") if name.isdigit()]
    with batchdev.Sampler(f"/proc/{pid}/stat" for pid in pids) as sampler:
        then, before = sample(sampler)
        for _ in itertools.islice(itertools.count(), args.n):
            time.sleep(args.d)
            now, after = sample(sampler)
            print_busiest(before, after, now - then)
            then, before = now, after


if __name__ == "__main__":
    main()
