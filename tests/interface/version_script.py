"""Bring libbatchdev.map up to date with the headers. A symbol keeps the version that it has."""

import re

from . import headers

PATH = headers.CHECKOUT / "libbatchdev/libbatchdev.map"


def updated(script: str, declared: set[str], version: str) -> str:
    """Return the script with each new symbol under this version's major and minor number."""
    nodes = {
        node: declared & set(re.findall(r"(\w+);", body))
        for node, body in re.findall(r"^(\w[\w.]*) \{(.*?)\}", script, re.MULTILINE | re.DOTALL)
    }
    if new := declared.difference(*nodes.values()):
        nodes.setdefault("BATCHDEV_{}.{}".format(*version.split(".")), set()).update(new)

    blocks, parent = ["/* Kept up to date by `make record-interfaces`. */"], None
    for node, symbols in nodes.items():
        listed = "".join(f"\t{symbol};\n" for symbol in sorted(symbols))
        end = f"}} {parent};" if parent else "local:\n\t*;\n};"
        blocks.append(f"{node} {{\nglobal:\n{listed}{end}")
        parent = node
    return "\n".join(blocks) + "\n"


if __name__ == "__main__":
    version = (headers.CHECKOUT / "VERSION").read_text()
    PATH.write_text(updated(PATH.read_text(), headers.library_symbols(), version))
