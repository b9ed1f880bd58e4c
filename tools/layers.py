"""Check that each folder uses only the layers below it, and that no files form a circle.

    python3 tools/layers.py [CHECKOUT]

A C file and the header of its name count as one file. It uses another if it includes it, or
names a function or variable that the other defines. A Python module uses those that it imports,
even inside a function or only for types. Nothing is compiled, so the driver needs no kernel.
"""

import ast
import graphlib
import re
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

LIBRARY = "libbatchdev/src"

# From the ground up. Folders on one layer may not use each other.
LAYERS = [
    ["driver/uapi/linux"],
    ["driver/shared"],
    ["driver/arch", f"{LIBRARY}/base"],
    ["driver", f"{LIBRARY}/device", f"{LIBRARY}/pattern"],
    [f"{LIBRARY}/batch"],
    [f"{LIBRARY}/run"],
    [f"{LIBRARY}/ring", f"{LIBRARY}/diagnose"],
    [f"{LIBRARY}/engine"],
    [f"{LIBRARY}/replace"],
    [f"{LIBRARY}/jobs", f"{LIBRARY}/map"],
    [f"{LIBRARY}/tree"],
    [f"{LIBRARY}/copy", f"{LIBRARY}/prefetch"],
    [f"{LIBRARY}/sync"],
    ["libbatchdev/cli", "libbatchdev/preload", "libbatchdev/compat/src", "python/glue"],
]
LAYER_OF = {Path(folder): layer for layer, folders in enumerate(LAYERS) for folder in folders}

# The files of each are linked together, so a name in one can mean a definition in another.
PROGRAMS = [["driver"], [LIBRARY, "libbatchdev/cli", "libbatchdev/compat/src", "python/glue"]]
INCLUDE_PATH = [Path(LIBRARY), Path("driver")]
PACKAGE = "python/batchdev"

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.S)
DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.M)
MACRO_USE = re.compile(r"^[A-Z_]+\((?:[^()]|\([^()]*\))*\)", re.M)
INCLUDE = re.compile(r'^[ \t]*#\s*include\s+"([^"]+)"', re.M)
ATTRIBUTE = re.compile(r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)|\b__ro_after_init\b")
FUNCTION = re.compile(r"[\w\s*]+[\s*](\w+)\s*\(.*\)\s*{", re.S)
VARIABLE = re.compile(r"[\w\s*]+[\s*](?<!struct )(\w+)\s*(?:\[[^]]*\]\s*)*(?:=.*|;)", re.S)
NOT_SHARED = re.compile(r"\b(?:static|extern|typedef)\b")
# The group is empty for a member or a tag, which may be spelled like a function.
NAME = re.compile(r"(?:\.|->|\b(?:struct|union|enum)\s)\s*\w+|(\w+)")

# For each file, without its suffix: the files that it uses, and one way in which it does.
Uses = dict[Path, dict[Path, str]]


def _split(code: str) -> tuple[list[str], str]:
    """The declarations at the top level, each up to its ; or {, and all that is inside braces."""
    heads: list[str] = []
    bodies: list[str] = []
    depth = 0
    for piece in re.findall(r"[^;{}]*[;{}]", code):
        (bodies if depth else heads).append(piece)
        depth += piece.endswith("{") - piece.endswith("}")
    return heads, "".join(bodies)


def defined_and_named(source: str) -> tuple[set[str], set[str]]:
    """What C source defines for other files, and the names in its bodies, values and macros."""
    code = ATTRIBUTE.sub("", COMMENT_OR_LITERAL.sub(" ", source))
    heads, bodies = _split(MACRO_USE.sub("", DIRECTIVE.sub("", code)))
    shared = (head for head in heads if not NOT_SHARED.search(head))
    matches = (FUNCTION.fullmatch(head) or VARIABLE.fullmatch(head) for head in shared)
    macros = [line for line in DIRECTIVE.findall(code) if "define" in line]
    macros += MACRO_USE.findall(code)
    values = [head.partition("=")[2] for head in heads]
    named = NAME.findall(" ".join([bodies, *macros, *values]))
    return {match[1] for match in matches if match}, set(named)


def _included(root: Path, file: Path, source: str) -> Iterator[Path]:
    for name in INCLUDE.findall(source):
        places = ((root / folder / name).resolve() for folder in [file.parent, *INCLUDE_PATH])
        if found := next((place for place in places if place.is_file()), None):
            yield found.relative_to(root)


def c_uses(root: Path, folders: list[str]) -> Uses:
    sources = {
        path.relative_to(root): path.read_text()
        for folder in folders
        for path in sorted((root / folder).rglob("*.[ch]"))
    }
    names = {file: defined_and_named(source) for file, source in sources.items()}
    homes = {name: file for file in sources if file.suffix == ".c" for name in names[file][0]}
    uses: Uses = {}
    for file, source in sources.items():
        used = uses.setdefault(file.with_suffix(""), {})
        for header in _included(root, file, source):
            used.setdefault(header.with_suffix(""), f"includes {header.name}")
        for name in sorted(names[file][1] & homes.keys()):
            used[homes[name].with_suffix("")] = f"names {name}"
        used.pop(file.with_suffix(""), None)
    return uses


def _imported(source: str, package: tuple[str, ...]) -> Iterator[str]:
    """The full name of all that a module in this package imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else ()
            base += (node.module,) if node.module else ()
            yield from (".".join([*base, alias.name]) for alias in node.names)


def python_uses(root: Path) -> Uses:
    top = Path(PACKAGE).parent
    files = sorted(path.relative_to(root) for path in (root / PACKAGE).rglob("*.py*"))
    modules = {file.with_suffix("") for file in files if file.suffix in (".py", ".pyi")}
    uses: Uses = {}
    for file in (file for file in files if file.suffix == ".py"):
        used = uses.setdefault(file.with_suffix(""), {})
        for name in _imported((root / file).read_text(), file.parent.relative_to(top).parts):
            named = top.joinpath(*name.split("."))
            places = (
                each for path in (named, *named.parents) for each in (path, path / "__init__")
            )
            if found := next((place for place in places if place in modules), None):
                used[found] = f"imports {name}"
    return uses


def layer_faults(uses: Uses) -> Iterator[str]:
    for folder in sorted({file.parent for file in uses} - LAYER_OF.keys()):
        yield f"{folder} is on no layer: add it to LAYERS in tools/layers.py"
    for file, used in uses.items():
        for other, how in used.items():
            if other.parent == file.parent or not {file.parent, other.parent} <= LAYER_OF.keys():
                continue
            if LAYER_OF[other.parent] >= LAYER_OF[file.parent]:
                yield f"{file} {how}, but {other.parent} is not below {file.parent}"


def circles(uses: Uses) -> Iterator[str]:
    """Each circle is cut once it is reported, so that the next can be found."""
    left = {file: dict(used) for file, used in uses.items()}
    while True:
        try:
            graphlib.TopologicalSorter(left).prepare()
        except graphlib.CycleError as error:
            files = error.args[1][::-1]
        else:
            return
        steps = (f"\n  {file} {left[file].pop(other)}" for file, other in pairwise(files))
        yield "a circle:" + "".join(steps)


def faults(root: Path) -> Iterator[str]:
    for folders in PROGRAMS:
        uses = c_uses(root, folders)
        yield from layer_faults(uses)
        yield from circles(uses)
    yield from circles(python_uses(root))


def main() -> None:
    root = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent
    if not (root / LIBRARY).is_dir():
        sys.exit(f"{root} is no checkout of batchdev")
    sys.exit("\n".join(faults(root.resolve())) or None)


if __name__ == "__main__":
    main()
