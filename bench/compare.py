"""Which instruction counts have risen since an earlier run. Native times are too noisy for this."""

import json
from dataclasses import dataclass
from pathlib import Path

from .markdown import number, table
from .rows import INSTRUCTIONS, BenchError, Results

_TOLERANCE = 0.02
# The last release, in the 6.12 guest: "table workload contender" -> size -> instructions.
_RELEASED = Path(__file__).with_name("released.json")

# By a row's table, workload, contender and size.
Counts = dict[tuple[str, int], float]


@dataclass(frozen=True)
class Change:
    """One row's cost in both runs."""

    name: str
    size: int
    old: float
    new: float

    @property
    def dearer(self) -> bool:
        return self.new > self.old * (1 + _TOLERANCE)


def released() -> Counts:
    return {
        (name, int(size)): count
        for name, sizes in json.loads(_RELEASED.read_text()).items()
        for size, count in sizes.items()
    }


def counts(results: Results) -> Counts:
    if results.quick:
        raise BenchError("a quick run is too rough to compare")
    return {
        (f"{row['table']} {row['workload']} {row['contender']}", row["n"]): row["median"]
        for row in results.select(unit=INSTRUCTIONS)
    }


def changes(old: Counts, new: Counts) -> list[Change]:
    """Return the rows that both runs counted."""
    return [Change(*key, old[key], new[key]) for key in sorted(old.keys() & new.keys())]


def report(found: list[Change], old_name: str) -> str:
    body = [
        [
            *(change.name, f"{change.size:,}", number(change.old), number(change.new)),
            f"{change.new / change.old - 1:+.1%}",
        ]
        for change in found
        if change.dearer
    ]
    verdict = f"{len(body)} of {len(found)} counts are over {_TOLERANCE:.0%} above {old_name}."
    return "\n\n".join(filter(None, (table(["row", "n", "old", "new", "change"], body), verdict)))
