"""Fill in the tables of docs/performance.md, and leave its prose alone."""

import re

from .rows import Results
from .tables import TABLES

_SLOT = re.compile(r"(<!-- bench: ([a-z-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled(page: str, results: Results) -> str:
    """Return the page with new content between each `bench: NAME` comment and its `end`."""

    def fill(slot: re.Match[str]) -> str:
        _, draw = TABLES[slot[2]]
        return f"{slot[1]}\n{draw(results) or 'Not measured in this run.'}\n\n{slot[3]}"

    return _SLOT.sub(fill, page)
