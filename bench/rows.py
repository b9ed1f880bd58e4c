"""Turn what the measuring programs print into rows, having checked their answers."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from . import catalog

Row = dict[str, Any]

INSTRUCTIONS = "instructions"
NANOSECONDS = "ns"


class BenchError(Exception):
    """The run is void."""


@dataclass
class Results:
    """The content of results.json.

    A row's table is calls, scale, polled, jobs, warm or cold. What follows a hyphen, as in
    jobs-ext4, says how the run differed from the usual one.
    """

    quick: bool = False
    places: dict[str, dict[str, str]] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    absent: list[Row] = field(default_factory=list)
    memory: list[Row] = field(default_factory=list)
    fits: list[Row] = field(default_factory=list)
    targets: list[Row] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> "Results":
        try:
            content = json.loads(path.read_text())
            return cls(**{each.name: content[each.name] for each in fields(cls)})
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise BenchError(f"{path} holds no results of `make bench`: {error}") from None

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def join(self, other: "Results") -> None:
        """Take in what was measured in another place."""
        self.quick |= other.quick
        self.places |= other.places
        self.rows += other.rows
        self.absent += other.absent
        self.memory += other.memory

    def add(self, output: str, unit: str) -> None:
        """Take in a script's output. Raises BenchError if any answer in it is wrong."""
        table = ""
        for line in output.splitlines():
            row = json.loads(line)
            if "table" in row:
                table = row["table"]
            elif "absent" in row:
                self.absent.append(row | {"table": table, "unit": unit})
            elif table == "memory":
                self.memory.append(_checked(row))
            else:
                self.rows.append(_summarised(_checked(row) | {"table": table, "unit": unit}))

    def select(self, **wanted: object) -> list[Row]:
        """Return the rows that have these values, by rising n."""
        return sorted(matching(self.rows, **wanted), key=lambda row: row["n"])

    def typical(
        self, workload: str, contender: str, unit: str, table: str = "calls", n: int = catalog.BATCH
    ) -> Row | None:
        """Return the row whose size is nearest to n."""
        rows = self.select(table=table, workload=workload, contender=contender, unit=unit)
        return min(rows, key=lambda row: abs(row["n"] - n), default=None)


def matching(rows: Iterable[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def _checked(row: Row) -> Row:
    answers, expected = row.pop("answers"), row.pop("expected")
    if set(answers) != {expected}:
        raise BenchError(
            f"wrong answer from {row['contender']} on {row['workload']} with n={row['n']}: "
            f"expected {expected}, got {', '.join(sorted(set(answers))) or 'none'}"
        )
    return row


def _summarised(row: Row) -> Row:
    # The floor module does its own statistics.
    if "samples" not in row:
        return row
    for thread in {"submitter", "poller"} & row.keys():
        row[thread] = float(np.median(row[thread]))
    if row["table"] == "polled" and row["unit"] == INSTRUCTIONS:
        # One emulated CPU ran the threads in turn: their work adds up, but says nothing of time.
        row["note"] = "both threads' instructions; not a timing"
    samples = np.array(row["samples"])
    median = float(np.median(samples))
    return row | {
        "median": median,
        "min": float(samples.min()),
        "p90": float(np.percentile(samples, 90)),
        "mad": float(np.median(np.abs(samples - median))),
    }
