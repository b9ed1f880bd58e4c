"""The results as pictures."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from . import catalog
from .rows import INSTRUCTIONS, NANOSECONDS, Results

_COLOURS = {name: f"C{index}" for index, name in enumerate(catalog.CONTENDERS)}
_COLOURS |= {"loop": _COLOURS["direct"], "gnu_du": "black", "liburing": _COLOURS["io_uring"]}
_LABELS = {INSTRUCTIONS: "instructions under emulation", NANOSECONDS: "native ns"}
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.0f}")


def _driver_unit(results: Results) -> str:
    return INSTRUCTIONS if results.select(unit=INSTRUCTIONS) else NANOSECONDS


def _sweep(axes: Axes, results: Results) -> None:
    unit = _driver_unit(results)
    for name in catalog.CONTENDERS:
        rows = results.select(table="calls", workload="getuid", contender=name, unit=unit)
        costs = [row["median"] for row in rows]
        if len(rows) == 1:
            axes.axhline(costs[0], color=_COLOURS[name], linestyle=":", label=name)
        elif rows:
            axes.plot([row["n"] for row in rows], costs, ".-", color=_COLOURS[name], label=name)
    axes.set(xscale="log", yscale="log", xlabel="calls in a batch")
    axes.set(title="getuid (io_uring: NOP)", ylabel=f"{_LABELS[unit]} per call")
    axes.set_yticks([100, 200, 300, 500, 1000, 2000])
    axes.xaxis.set_major_formatter(_PLAIN)
    axes.yaxis.set_major_formatter(_PLAIN)
    axes.yaxis.set_minor_formatter(NullFormatter())


def _bars(axes: Axes, costs: dict[str, dict[str, float]], bases: tuple[str, ...]) -> None:
    """Draw each workload's costs as shares of its base contender's."""
    costs = {workload: found for workload, found in costs.items() if found.keys() & bases}
    labelled = set()
    width = 0.85 / max(map(len, costs.values()), default=1)
    for place, found in enumerate(costs.values()):
        base = next(found[name] for name in bases if name in found)
        offsets = (np.arange(len(found)) - (len(found) - 1) / 2) * width
        for offset, (name, cost) in zip(offsets, found.items(), strict=True):
            label = "" if name in labelled else name
            axes.bar(place + offset, cost / base, width, color=_COLOURS[name], label=label)
            labelled.add(name)
    axes.set_xticks(range(len(costs)), list(costs), rotation=25, ha="right")
    axes.axhline(1, color="black", linewidth=0.6)


def _costs(
    results: Results, table: str, unit: str, workloads: tuple[str, ...]
) -> dict[str, dict[str, float]]:
    return {
        workload: {
            name: row["median"]
            for name in _COLOURS
            if (row := results.typical(workload, name, unit, table))
        }
        for workload in workloads
    }


def _workloads(axes: Axes, results: Results) -> None:
    unit = _driver_unit(results)
    _bars(axes, _costs(results, "calls", unit, catalog.WORKLOADS), ("direct",))
    axes.set(title=f"Cost against direct calls, in {_LABELS[unit]}", ylabel="lower is better")


def _jobs(axes: Axes, results: Results) -> None:
    _bars(axes, _costs(results, "jobs", NANOSECONDS, catalog.JOBS), ("loop", "gnu_du"))
    axes.set(title="Native time against the Python loop or GNU du", ylabel="lower is better")


_PLOTS: dict[str, Callable[[Axes, Results], None]] = {
    "sweep": _sweep,
    "workloads": _workloads,
    "jobs": _jobs,
}


def draw(results: Results, directory: Path, names: Iterable[str] = tuple(_PLOTS)) -> None:
    """Write each plot for which there are rows."""
    directory.mkdir(parents=True, exist_ok=True)
    for name in names:
        figure = Figure(figsize=(10, 4.5), layout="constrained")
        axes = figure.subplots()
        _PLOTS[name](axes, results)
        path = directory / f"{name}.png"
        path.unlink(missing_ok=True)
        if axes.get_legend_handles_labels()[0]:
            axes.set_axisbelow(True)
            axes.grid(axis="y", alpha=0.3)
            figure.legend(loc="outside right upper", frameon=False)
            figure.savefig(path, dpi=90)
