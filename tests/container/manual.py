"""The lines that docs/install.md gives its readers."""

import re

from tests.conftest import CHECKOUT


def block(heading, language):
    """The lines of the first such block of code under that heading."""
    section = (CHECKOUT / "docs/install.md").read_text().split(f"\n## {heading}\n")[1]
    return re.search(f"```{language}\n(.*?)```", section, re.DOTALL)[1].splitlines()
