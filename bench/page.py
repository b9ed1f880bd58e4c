"""Fill in the figures of the README and docs/performance.md, and leave their prose alone."""

import re

from . import summary
from .rows import Results
from .tables import TABLES

_SLOT = re.compile(r"(<!-- bench: ([a-z0-9-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_DRAWERS = {name: draw for name, (_, draw) in TABLES.items()} | {
    "headline": summary.headline,
    "machines": summary.machines,
    "break-even": summary.break_even,
    "working-memory": summary.working_memory,
    "missed": summary.missed,
}


def filled(page: str, results: Results) -> str:
    """Return the page with new content between each `bench: NAME` comment and its `end`."""

    def fill(slot: re.Match[str]) -> str:
        return (
            f"{slot[1]}\n{_DRAWERS[slot[2]](results) or 'Not measured in this run.'}\n\n{slot[3]}"
        )

    return _SLOT.sub(fill, page)
