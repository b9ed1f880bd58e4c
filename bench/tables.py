"""The results as Markdown tables, for the terminal and for the docs."""

from collections.abc import Callable
from functools import partial

from . import catalog, summary
from .markdown import number, table
from .rows import INSTRUCTIONS, NANOSECONDS, Results, Row, matching
from .targets import bytes_per_op

_MIB = 1 << 20


def _cost(row: Row | None) -> str:
    if not row:
        return "-"
    if row["unit"] == INSTRUCTIONS:
        return number(row["median"])
    return f"{number(row['median'])} ± {number(row['mad'])}"


def _places(results: Results) -> str:
    return "\n".join(
        f"- {place.capitalize()} {name}: {value}"
        for place, facts in results.places.items()
        for name, value in facts.items()
    )


def _calls(results: Results, unit: str, which: str = "calls") -> str:
    rows = results.select(table=which, unit=unit)
    contenders = [name for name in catalog.CONTENDERS if matching(rows, contender=name)]

    def cell(workload: str, contender: str) -> str:
        absent = matching(results.absent, workload=workload, contender=contender, unit=unit)
        if absent and contender == "io_uring":
            return str(absent[0]["absent"])
        nop = "NOP " if (workload, contender) == ("getuid", "io_uring") else ""
        return nop + _cost(results.typical(workload, contender, unit, which))

    body = [
        [workload, *(cell(workload, contender) for contender in contenders)]
        for workload in (*catalog.CONTROLS, *catalog.WORKLOADS)
        if matching(rows, workload=workload)
    ]
    return table(["workload", *contenders], body)


def _floor(results: Results) -> str:
    figures = ("min", "median", "p90", "p95", "mad")
    body = []
    for row in results.select(contender="floor"):
        direct = results.typical(row["workload"], "direct", row["unit"])
        crossing = direct["median"] - row["median"] if direct else None
        body.append([row["workload"], *(number(row[key]) for key in figures), number(crossing)])
    return table(["workload", *figures, "one crossing"], body)


def _fits(results: Results, unit: str) -> str:
    body = [
        [
            fit["workload"],
            fit["contender"],
            f"{number(fit['fixed'])} ± {number(fit['fixed_error'])}",
            f"{number(fit['per_call'])} ± {number(fit['per_call_error'])}",
            number(fit.get("break_even_fitted")),
            str(fit.get("break_even_measured") or "-"),
        ]
        for workload in catalog.CHEAP
        for fit in matching(results.fits, unit=unit, workload=workload)
    ]
    header = ["workload", "contender", "fixed", "per call", "break-even: fitted", "measured"]
    return table(header, body, 2)


def _scale(results: Results) -> str:
    body = [
        [
            *(row["contender"], row["unit"], f"{row['n']:,}", _cost(row)),
            *(number(bytes_per_op(row)), number(row["kernel_bytes"] / 1024)),
        ]
        for row in sorted(results.select(table="scale"), key=lambda r: (r["unit"], r["contender"]))
    ]
    header = ["backend", "unit", "ops", "cost per op", "bytes per op", "ring KiB, of those"]
    return table(header, body, 2)


def _polled(results: Results) -> str:
    body = [
        [
            row["contender"] + (f" ({row['backend']})" if "backend" in row else ""),
            *(row["unit"], f"{row['n']:,}", number(row["submitter"]), number(row["poller"])),
            _cost(row) if row["unit"] == NANOSECONDS else "-",
        ]
        for row in results.select(table="polled")
    ]
    return table(["contender", "unit", "writes", "submitter", "poller", "elapsed"], body, 2)


def _jobs(results: Results, unit: str, which: str = "jobs") -> str:
    rivals = ("loop", "gnu_du") if unit == NANOSECONDS else ("emulator",)
    ours = "emulator" if unit == NANOSECONDS else "ring"
    rows = results.select(table=which, unit=unit)
    order = ("idiom", "loop", "pread", "gnu_du", "liburing", "emulator", "ring")
    contenders = [name for name in order if matching(rows, contender=name)]
    body = []
    for job in catalog.JOBS:
        found = {row["contender"]: row for row in matching(rows, workload=job)}
        if ours in found:
            gain = next(found[name] for name in rivals if name in found)["median"]
            costs = [_cost(found.get(name)) for name in contenders]
            body.append(
                [job, f"{found[ours]['n']:,}", *costs, f"{gain / found[ours]['median']:.2f}x"]
            )
    return table(["job", "items", *contenders, f"gain of {ours}"], body)


def _real(results: Results) -> str:
    def cell(row: Row | None) -> str:
        if not row:
            return "-"
        median, spread = (row[key] * row["n"] / 1e6 for key in ("median", "mad"))
        return f"{number(median)} ± {number(spread)}"

    body = []
    for work in catalog.REAL:
        for warm in results.select(table="warm", workload=work):
            cold = results.typical(work, warm["contender"], NANOSECONDS, "cold")
            rate = f" ({1e9 / warm['median']:,.0f} requests a second)" if work == "serve" else ""
            body.append([warm["title"], warm["contender"], cell(warm) + rate, cell(cold)])
    return table(["work", "contender", "warm", "cold"], body, 2)


def _memory(results: Results) -> str:
    body = [
        [
            *(row["workload"], f"{row['n']:,}", f"{row['peak_bytes'] / _MIB:.1f}"),
            f"{row['returned_bytes'] / _MIB:.1f}",
            f"{(row['peak_bytes'] - row['returned_bytes']) / _MIB:.1f}",
        ]
        for job in catalog.MEMORY_JOBS
        for row in matching(results.memory, workload=job)
    ]
    return table(["job", "items", "peak MiB", "returned MiB", "working MiB"], body)


def _targets(results: Results) -> str:
    body = [
        [
            *(each["workload"], each["target"], each["unit"], each["measured"]),
            "met" if each["met"] else "MISSED",
        ]
        for each in results.targets
    ]
    return table(["workload", "target", "unit", "measured", "verdict"], body, 3)


_COUNTED = "instructions under emulation"
_TIMED = "native ns, median ± MAD"

# Each table's name in the docs, its title, and what draws it.
TABLES: dict[str, tuple[str, Callable[[Results], str]]] = {
    "places": ("Machines", _places),
    "counted": (f"Per call, {_COUNTED}", partial(_calls, unit=INSTRUCTIONS)),
    "counted-ext4": ("Counted on ext4", partial(_calls, unit=INSTRUCTIONS, which="calls-ext4")),
    "timed": (f"Per call, {_TIMED}", partial(_calls, unit=NANOSECONDS)),
    "timed-ext4": ("Timed on ext4", partial(_calls, unit=NANOSECONDS, which="calls-ext4")),
    "floor": (f"The floor per call, {_COUNTED}", _floor),
    "counted-fits": (f"Fits, {_COUNTED}", partial(_fits, unit=INSTRUCTIONS)),
    "timed-fits": ("Fits, native ns", partial(_fits, unit=NANOSECONDS)),
    "scale": ("Large batches of getuid", _scale),
    "polled": ("Polled rings, per 32-byte write", _polled),
    "timed-jobs": (f"Jobs on made-up files, per item, {_TIMED}", partial(_jobs, unit=NANOSECONDS)),
    "counted-jobs": (f"Jobs per item, {_COUNTED}", partial(_jobs, unit=INSTRUCTIONS)),
    **{
        which: (f"The same: {which}", partial(_jobs, unit=INSTRUCTIONS, which=which))
        for which in (
            "jobs-ext4",
            "jobs-overlay",
            "jobs-container",
            "jobs-init_on_alloc=0",
            "jobs-latest",
        )
    },
    "real": ("A real tree, native ms, median ± MAD", _real),
    "memory": ("Memory of jobs", _memory),
    "speed-ups": ("Speed-ups with no driver", summary.speed_ups),
    "driver-gains": ("What the driver adds, in instructions", summary.driver_gains),
    "seccomp": (f"Under Podman's default profile, {_COUNTED}", summary.under_seccomp),
    "arm64": (f"On arm64, {_COUNTED}", summary.on_arm64),
    "calls": ("Against sys_batch and io_uring", summary.calls),
    "targets": ("Targets", _targets),
}


def report(results: Results) -> str:
    """Return every table that has rows, under its title."""
    drawn = ((title, draw(results)) for title, draw in TABLES.values())
    return "\n".join(f"{title}\n\n{text}\n" for title, text in drawn if text)
