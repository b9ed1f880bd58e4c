"""How each instruction count has changed between two runs. Native times are too noisy for this."""

from dataclasses import dataclass

from .markdown import number, table
from .rows import INSTRUCTIONS, BenchError, Results

_TOLERANCE = 0.02

# A row's table, workload, contender and size.
_Key = tuple[str, str, str, int]


@dataclass(frozen=True)
class Change:
    """One row's cost in both runs."""

    key: _Key
    old: float
    new: float

    @property
    def share(self) -> float:
        return self.new / self.old - 1

    @property
    def dearer(self) -> bool:
        return self.new > self.old * (1 + _TOLERANCE)


def _counts(results: Results) -> dict[_Key, float]:
    return {
        (row["table"], row["workload"], row["contender"], row["n"]): row["median"]
        for row in results.select(unit=INSTRUCTIONS)
    }


def changes(old: Results, new: Results) -> list[Change]:
    """Return the rows that both runs counted, with those that got too much dearer last."""
    if old.quick != new.quick:
        raise BenchError("a quick run can't be compared with a whole one")
    before, after = _counts(old), _counts(new)
    found = [Change(key, before[key], after[key]) for key in before.keys() & after.keys()]
    if not found:
        raise BenchError("the two runs have no instruction count in common")
    return sorted(found, key=lambda change: (change.dearer, change.key))


def report(found: list[Change]) -> str:
    body = [
        [
            *map(str, change.key),
            *(number(change.old), number(change.new), f"{change.share:+.1%}"),
            "DEARER" if change.dearer else "",
        ]
        for change in found
    ]
    header = ["table", "workload", "contender", "n", "old", "new", "change", ""]
    dearer = sum(change.dearer for change in found)
    verdict = f"{dearer} of the {len(found)} rows in both runs got over {_TOLERANCE:.0%} dearer."
    return f"{table(header, body, 3)}\n\n{verdict}"
