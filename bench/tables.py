"""The results as Markdown tables, for the terminal and for the docs."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from . import catalog
from .rows import INSTRUCTIONS, NANOSECONDS, Results, Row, matching
from .targets import bytes_per_op

_MIB = 1 << 20


def _table(header: Sequence[str], body: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    rows = [header, *body]
    if len(rows) == 1:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        [
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        for row in rows
    ]
    ends = ["-" if column < text_columns else ":" for column in range(len(widths))]
    lines.insert(1, [end.rjust(width, "-") for end, width in zip(ends, widths, strict=True)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 10 else f"{value:.1f}"


def _cost(row: Row | None) -> str:
    if not row:
        return "-"
    if row["unit"] == INSTRUCTIONS:
        return _number(row["median"])
    return f"{_number(row['median'])} ± {_number(row['mad'])}"


def _places(results: Results) -> str:
    body = [
        (place, name, value)
        for place, facts in results.places.items()
        for name, value in facts.items()
    ]
    return "\n".join(f"- {place.capitalize()} {name}: {value}" for place, name, value in body)


def _calls(results: Results, unit: str) -> str:
    rows = results.select(table="calls", unit=unit)
    contenders = [name for name in catalog.CONTENDERS if matching(rows, contender=name)]

    def cell(workload: str, contender: str) -> str:
        absent = matching(results.absent, workload=workload, contender=contender, unit=unit)
        if absent and contender == "io_uring":
            return str(absent[0]["absent"])
        nop = "NOP " if (workload, contender) == ("getuid", "io_uring") else ""
        return nop + _cost(results.typical(workload, contender, unit))

    body = [
        [workload, *(cell(workload, contender) for contender in contenders)]
        for workload in (*catalog.CONTROLS, *catalog.WORKLOADS)
        if matching(rows, workload=workload)
    ]
    return _table(["workload", *contenders], body)


def _floor(results: Results) -> str:
    figures = ("min", "median", "p90", "p95", "mad")
    body = []
    for row in results.select(contender="floor"):
        direct = results.typical(row["workload"], "direct", row["unit"])
        crossing = direct["median"] - row["median"] if direct else None
        body.append([row["workload"], *(_number(row[key]) for key in figures), _number(crossing)])
    return _table(["workload", *figures, "one crossing"], body)


def _fits(results: Results, unit: str) -> str:
    body = [
        [
            fit["workload"],
            fit["contender"],
            f"{_number(fit['fixed'])} ± {_number(fit['fixed_error'])}",
            f"{_number(fit['per_call'])} ± {_number(fit['per_call_error'])}",
            _number(fit.get("break_even_fitted")),
            str(fit.get("break_even_measured") or "-"),
        ]
        for workload in catalog.CHEAP
        for fit in matching(results.fits, unit=unit, workload=workload)
    ]
    header = ["workload", "contender", "fixed", "per call", "break-even: fitted", "measured"]
    return _table(header, body, 2)


def _scale(results: Results) -> str:
    body = [
        [
            *(row["contender"], row["unit"], f"{row['n']:,}", _cost(row)),
            *(_number(bytes_per_op(row)), _number(row["kernel_bytes"] / 1024)),
        ]
        for row in sorted(results.select(table="scale"), key=lambda r: (r["unit"], r["contender"]))
    ]
    header = ["backend", "unit", "ops", "cost per op", "bytes per op", "ring KiB, of those"]
    return _table(header, body, 2)


def _polled(results: Results) -> str:
    body = [
        [
            row["contender"] + (f" ({row['backend']})" if "backend" in row else ""),
            *(row["unit"], f"{row['n']:,}", _number(row["submitter"]), _number(row["poller"])),
            _cost(row) if row["unit"] == NANOSECONDS else "-",
        ]
        for row in results.select(table="polled")
    ]
    return _table(["contender", "unit", "writes", "submitter", "poller", "elapsed"], body, 2)


def _jobs(results: Results, unit: str) -> str:
    rivals = ("loop", "gnu_du") if unit == NANOSECONDS else ("emulator",)
    ours = "emulator" if unit == NANOSECONDS else "ring"
    rows = results.select(table="jobs", unit=unit)
    order = ("loop", "gnu_du", "liburing", "emulator", "ring")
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
    return _table(["job", "items", *contenders, f"gain of {ours}"], body)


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
    return _table(["job", "items", "peak MiB", "returned MiB", "working MiB"], body)


def _targets(results: Results) -> str:
    body = [
        [
            *(each["workload"], each["target"], each["unit"], each["measured"]),
            "met" if each["met"] else "MISSED",
        ]
        for each in results.targets
    ]
    return _table(["workload", "target", "unit", "measured", "verdict"], body, 3)


_COUNTED = "instructions under emulation"
_TIMED = "native ns, median ± MAD"

# Each table's name in docs/performance.md, its title, and what draws it.
TABLES: dict[str, tuple[str, Callable[[Results], str]]] = {
    "places": ("Machines", _places),
    "counted": (f"Per call, {_COUNTED}", partial(_calls, unit=INSTRUCTIONS)),
    "timed": (f"Per call, {_TIMED}", partial(_calls, unit=NANOSECONDS)),
    "floor": (f"The floor per call, {_COUNTED}", _floor),
    "counted-fits": (f"Fits, {_COUNTED}", partial(_fits, unit=INSTRUCTIONS)),
    "timed-fits": ("Fits, native ns", partial(_fits, unit=NANOSECONDS)),
    "scale": ("Large batches of getuid", _scale),
    "polled": ("Polled rings, per 32-byte write", _polled),
    "timed-jobs": (f"Jobs per item, {_TIMED}", partial(_jobs, unit=NANOSECONDS)),
    "counted-jobs": (f"Jobs per item, {_COUNTED}", partial(_jobs, unit=INSTRUCTIONS)),
    "memory": ("Memory of jobs", _memory),
    "targets": ("Targets", _targets),
}


def report(results: Results) -> str:
    """Return every table that has rows, under its title."""
    drawn = ((title, draw(results)) for title, draw in TABLES.values())
    return "\n".join(f"{title}\n\n{table}\n" for title, table in drawn if table)
