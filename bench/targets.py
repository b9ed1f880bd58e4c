"""The speed targets. Each gives a verdict, or nothing if the run lacks its rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from . import catalog
from .rows import INSTRUCTIONS, NANOSECONDS, Results, Row, matching

# Workload, contender, rival, and how many times cheaper than the rival it must be.
_CALL_RATIOS = (
    ("getuid", "ring", "direct", 2.2),
    ("getuid", "ring", "sys_batch", 1.8),
    ("getuid", "ring_refill", "io_uring", 1.5),
    ("getuid", "write", "direct", 1.3),
    ("getuid", "write", "sys_batch", 1.0),
    ("getuid", "compat", "direct", 1.0),
    ("statx", "ring", "io_uring", 2.5),
    ("open_read_close", "ring", "io_uring", 1.3),
)
_JOB_RATIOS = (
    ("stat_many", "emulator", "loop", 1.8),
    # With no grouping by directory it is 1.35x, and grouping is to add 30%.
    ("stat_shuffled", "emulator", "loop", 1.8),
    ("read_many", "emulator", "idiom", 3.0),
    ("write_many", "emulator", "idiom", 1.8),
    ("Sampler", "emulator", "idiom", 3.0),
    ("Sampler", "emulator", "loop", 1.6),
    ("walk", "emulator", "idiom", 2.5),
    ("stat_many_contended", "emulator", "loop", 100.0),
    ("c_du", "emulator", "gnu_du", 1.3),
)
# On the real tree, after the state of the cache.
_REAL_RATIOS = (
    ("warm", "disk_usage", "batchdev du", "diskus", 1.3),
    ("cold", "disk_usage", "batchdev du", "diskus", 1.05),
    ("warm", "disk_usage", "tree_size", "diskus", 1.3),
    ("cold", "disk_usage", "tree_size", "diskus", 1.05),
    ("warm", "find", "scan", "fd", 1.3),
    ("cold", "find", "scan", "fd", 1.4),
    ("warm", "list_repository", "scan(gitignore=True)", "rg --files, fd", 1.5),
    ("cold", "list_repository", "scan(gitignore=True)", "rg --files, fd", 1.5),
    ("warm", "list_repository", "scan(gitignore=True)", "git ls-files", 2.0),
    ("warm", "list_repository", "scan(gitignore=True)", "rignore", 4.0),
    ("warm", "columns", "columns", "os.scandir", 3.0),
    ("warm", "walk_names", "walk(stat=False)", "os.walk", 1.3),
    ("warm", "read_files", "read_many", "os.read", 1.8),
    ("cold", "read_files", "read_many", "16 threads", 1.2),
    ("warm", "copy_tree", "copytree", "cp -a", 2.5),
    ("warm", "copy_tree", "copytree", "shutil.copytree", 4.0),
    ("warm", "remove_tree", "rmtree", "rmz", 1.0),
    ("warm", "start", "stat_many", "bare Python", 0.67),
    ("warm", "mirror_unchanged", "sync", "rsync", 3.5),
    ("cold", "mirror_unchanged", "sync", "rsync", 2.0),
    ("warm", "mirror_slow_mount", "sync", "rsync", 3.0),
    ("warm", "mirror_changed", "sync", "rsync", 3.0),
    ("warm", "mirror_first", "sync", "rsync", 2.5),
    ("warm", "stream_files", "iter_read", "read_many", 0.9),
    ("warm", "read_few", "read_many", "one thread", 0.95),
    ("warm", "await_reads", "aio.read_bytes", "aiofiles", 5.0),
    ("warm", "await_reads", "aio.read_bytes", "asyncio.to_thread", 5.0),
    ("warm", "await_alone", "aio.stat", "asyncio.to_thread", 1.0),
    ("warm", "await_listings", "aio.scandir", "asyncio.to_thread", 1.5),
    ("warm", "await_slow_mount", "aio.read_bytes", "asyncio.to_thread", 2.0),
    *(
        (table, f"run_{name}", "batchdev run", "alone", least)
        for table, names, least in (
            ("warm", ("slow_tar", "slow_grep", "slow_cp", "slow_rsync"), 5.0),
            ("warm", ("slow_du", "slow_walk"), 3.0),
            ("cold", ("tar", "grep", "cp"), 1.5),
            ("warm", ("tar", "grep", "cp"), 0.95),
        )
        for name in names
    ),
)
_RUN_START_MS = 3
_DRIVER_GAINS = {"stat_many": 1.8, "c_du": 1.8, "walk": 1.7, "read_many": 1.4, "sync": 1.7}
_GAINS_ON = {
    "ext4": {"read_many": 1.6},
    "overlay": {"stat_many": 1.8, "c_du": 1.5, "read_many": 1.2},
}
_GAIN_KEPT_IN_CONTAINER = 0.9
# Of the ring on single names. A short path declines the last two.
_OVER_DIRECT = {"stat_missing": 3.0, "open_missing": 3.0, "stat_link": 0.97, "stat_path": 0.97}
_OVER_HANDLERS = {"stat_in_cwd": 2.0, "access": 2.5, "readlink": 2.0, "fstat_pread": 1.0}
_FIXED_COST = 700
# Under Podman's default seccomp profile, against the same with no filter.
_FILTERED_OVER_FREE = 15
_GAINS_KEPT = {"stat_many": 0.9, "read_many": 0.9}
_RING_OVER_FLOOR = 35
_EMULATOR_OVER_DIRECT = 40
_BREAK_EVEN = 6
_FLAT = 1.1
_MIB_A_THREAD = 8


@dataclass(frozen=True)
class _Judge:
    results: Results
    table: str
    unit: str

    def verdict(self, workload: str, target: str, measured: str, met: bool) -> Row:
        return {
            "workload": workload,
            "unit": self.unit,
            "target": target,
            "measured": measured,
            "met": met,
        }

    def cost(self, workload: str, contender: str) -> float | None:
        row = self.results.typical(workload, contender, self.unit, self.table)
        return row["median"] if row else None

    def ratio(self, workload: str, contender: str, rivals: str, least: float) -> Iterator[Row]:
        ours = self.cost(workload, contender)
        costs = {name: cost for name in rivals.split(", ") if (cost := self.cost(workload, name))}
        if ours and costs:
            margin = "cheaper" if least == 1 else f"{least:g}x cheaper"
            target = f"{contender} {margin} than {', '.join(costs)}"
            target += f", {self.table}" if self.table in ("warm", "cold") else ""
            measured = ", ".join(f"{cost / ours:.2f}x" for cost in costs.values())
            yield self.verdict(workload, target, measured, min(costs.values()) / ours >= least)

    def short_path(self, job: str, least: float) -> Iterator[Row]:
        if gain := driver_gain(self.results, job, self.table):
            target = f"ring {least:g}x cheaper than the emulator"
            target += f", on {place}" if (place := self.table.partition("-")[2]) else ""
            yield self.verdict(job, target, f"{gain:.2f}x", gain >= least)

    def over_handlers(self, workload: str, least: float) -> Iterator[Row]:
        ours = self.cost(workload, "ring")
        handlers = replace(self, table=f"{self.table}-handlers").cost(workload, "ring")
        if ours and handlers:
            target = f"ring {least:g}x cheaper than with no short paths"
            gain = handlers / ours
            yield self.verdict(workload, target, f"{gain:.2f}x", gain >= least)

    def excess(self, workload: str, contender: str, base: str, most: int) -> Iterator[Row]:
        ours, theirs = self.cost(workload, contender), self.cost(workload, base)
        if ours and theirs and self.unit == INSTRUCTIONS:
            target = f"{contender} at most {most} over {base}"
            yield self.verdict(workload, target, f"{ours - theirs:+.0f}", ours - theirs <= most)

    def run_start(self) -> Iterator[Row]:
        ours, alone = self.cost("run_start", "batchdev run"), self.cost("run_start", "alone")
        if ours and alone:
            more = (ours - alone) / 1e6
            target = f"batchdev run at most {_RUN_START_MS} ms over alone"
            yield self.verdict("run_start", target, f"{more:+.1f} ms", more <= _RUN_START_MS)

    def filtered_cost(self, workload: str) -> float | None:
        return replace(self, table=f"{self.table}-seccomp").cost(workload, "ring")

    def filtered_excess(self, workload: str, most: int) -> Iterator[Row]:
        filtered, free = self.filtered_cost(workload), self.cost(workload, "ring")
        if filtered and free:
            target = f"ring under Podman's profile at most {most} over ring"
            yield self.verdict(workload, target, f"{filtered - free:+.0f}", filtered - free <= most)

    def gain_kept(self, job: str, least: float) -> Iterator[Row]:
        if (kept := gain_kept(self.results, job)) is not None:
            target = f"ring keeps {least:.0%} of its gain under Podman's profile"
            yield self.verdict(job, target, f"{kept:.1%}", kept >= least)

    def gain_kept_in_container(self, job: str, least: float) -> Iterator[Row]:
        if (kept := gain_kept(self.results, job, self.table, "jobs-container")) is not None:
            target = f"ring keeps {least:.0%} of its gain on an overlay in a container"
            yield self.verdict(job, target, f"{kept:.1%}", kept >= least)

    def small_batches(self) -> Iterator[Row]:
        which = {"workload": "getuid", "unit": self.unit}
        for fit in matching(self.results.fits, contender="ring", **which):
            size = fit["break_even_measured"]
            target = f"ring breaks even with direct by {_BREAK_EVEN} calls"
            met = size is not None and size <= _BREAK_EVEN
            yield self.verdict("getuid", target, f"at {size}" if size else "never", met)

            if self.unit == INSTRUCTIONS:
                fixed, target = fit["fixed"], f"a batch on the ring costs at most {_FIXED_COST}"
                yield self.verdict("getuid", target, f"{fixed:.0f}", fixed <= _FIXED_COST)

            autos = self.results.select(table="calls", contender="auto", **which)
            switch = next((row["n"] for row in autos if row["backend"] == "ring"), None)
            measured = f"at {switch}" if switch else "never"
            yield self.verdict("getuid", "auto switches at that size", measured, switch == size)

    def flatness(self, contender: str) -> Iterator[Row]:
        rows = self.results.select(table="scale", contender=contender, unit=self.unit)
        if len(rows) < 2:
            return
        first, last = rows[0], rows[-1]
        growth = (last["median"] / first["median"], bytes_per_op(last) / bytes_per_op(first))
        target = f"{contender}: cost and memory per op flat from {first['n']:,} to {last['n']:,}"
        measured = ", ".join(f"{each:.2f}x" for each in growth)
        yield self.verdict("getuid", target, measured, max(growth) <= _FLAT)

    def memory(self, job: str) -> Iterator[Row]:
        for row in matching(self.results.memory, workload=job):
            mib = (row["peak_bytes"] - row["returned_bytes"]) / catalog.MEMORY_THREADS / (1 << 20)
            target = f"at most {_MIB_A_THREAD} a thread, at {row['n']:,} entries"
            yield self.verdict(job, target, f"{mib:.1f}", mib <= _MIB_A_THREAD)


def driver_gain(results: Results, job: str, table: str) -> float | None:
    """Return how many times fewer instructions the ring takes than the emulator."""
    ring, emulator = (
        results.typical(job, name, INSTRUCTIONS, table) for name in ("ring", "emulator")
    )
    return float(emulator["median"] / ring["median"]) if ring and emulator else None


def gain_kept(
    results: Results, job: str, free: str = "jobs", confined: str = "jobs-seccomp"
) -> float | None:
    """Return the share of the instructions saved by the ring that it still saves under a filter.

    Both savings are from the emulator with no filter, as a filter's making that dearer is no gain.
    """
    judge = _Judge(results, free, INSTRUCTIONS)
    emulator, ring = judge.cost(job, "emulator"), judge.cost(job, "ring")
    filtered = replace(judge, table=confined).cost(job, "ring")
    if not emulator or not ring or not filtered:
        return None
    return (emulator - filtered) / (emulator - ring) if emulator > ring else 0


def bytes_per_op(row: Row) -> float:
    return float((row["user_bytes"] + row["kernel_bytes"]) / row["n"])


def _short_paths(results: Results) -> Iterator[Row]:
    for place, gains in _GAINS_ON.items():
        for job, least in gains.items():
            yield from _Judge(results, f"jobs-{place}", INSTRUCTIONS).short_path(job, least)
    overlay = _Judge(results, "jobs-overlay", INSTRUCTIONS)
    for job in _GAINS_ON["overlay"]:
        yield from overlay.gain_kept_in_container(job, _GAIN_KEPT_IN_CONTAINER)
    names = _Judge(results, "names", INSTRUCTIONS)
    for workload, least in _OVER_DIRECT.items():
        yield from names.ratio(workload, "ring", "direct", least)
    for workload, least in _OVER_HANDLERS.items():
        yield from names.over_handlers(workload, least)


def judge(results: Results) -> list[Row]:
    """Return the verdicts. The driver is judged in instructions, unless it was only timed."""
    unit = INSTRUCTIONS if results.select(unit=INSTRUCTIONS) else NANOSECONDS
    calls = _Judge(results, "calls", unit)
    verdicts: list[Row] = []
    # Without the driver, compat is only the emulator.
    for target in _CALL_RATIOS if results.select(contender="ring") else ():
        verdicts += calls.ratio(*target)
    verdicts += calls.excess("getuid", "ring", "floor", _RING_OVER_FLOOR)
    verdicts += calls.small_batches()
    for workload in catalog.WORKLOADS:
        verdicts += calls.ratio(workload, "ring", "direct, sys_batch, io_uring", 1)
    for workload in catalog.WORKLOADS:
        verdicts += calls.excess(workload, "emulator", "direct", _EMULATOR_OVER_DIRECT)
    for backend in ("emulator", "write", "ring"):
        verdicts += calls.flatness(backend)
    for job in catalog.JOBS:
        verdicts += _Judge(results, "jobs", unit).ratio(job, "ring", "emulator", 1)
    for job, least in _DRIVER_GAINS.items():
        verdicts += _Judge(results, "jobs", INSTRUCTIONS).short_path(job, least)
    verdicts += _short_paths(results)
    verdicts += calls.filtered_excess("getuid", _FILTERED_OVER_FREE)
    for job, least in _GAINS_KEPT.items():
        verdicts += _Judge(results, "jobs", INSTRUCTIONS).gain_kept(job, least)
    for table, work, contender, rival, least in _REAL_RATIOS:
        verdicts += _Judge(results, table, NANOSECONDS).ratio(work, contender, rival, least)
    verdicts += _Judge(results, "warm", NANOSECONDS).run_start()
    for target in _JOB_RATIOS:
        verdicts += _Judge(results, "jobs", NANOSECONDS).ratio(*target)
    for job in catalog.THREADED_MEMORY_JOBS:
        verdicts += _Judge(results, "memory", "MiB").memory(job)
    return verdicts
