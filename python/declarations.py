"""Find in the C headers what the package uses of them, as declarations for cffi.

A function, struct, enum or constant is declared because the package's source names it. The
compiler fills in every value, size and offset, and checks each prototype against its header.
"""

import re
from collections.abc import Iterator
from pathlib import Path

PUBLIC = Path("libbatchdev/include/batchdev")
CALLBACKS = Path("python/glue/callbacks.h")
HEADERS = [
    Path("driver/uapi/linux/batchdev.h"),
    *sorted(PUBLIC.glob("*.h")),
    *sorted(Path("libbatchdev").glob("src/*/*.h")),
    *sorted(Path("python").glob("glue/**/*.h")),
]

# What our headers take from the system's.
SYSTEM_TYPES = """
typedef int... __s32;
typedef int... blksize_t;
typedef int... dev_t;
typedef int... mode_t;
typedef int... nlink_t;
typedef int... off_t;
typedef int... sig_atomic_t;
struct timespec { long tv_sec, tv_nsec; };
struct stat {
    uint64_t st_dev, st_ino, st_rdev;
    uint32_t st_mode, st_uid, st_gid;
    nlink_t st_nlink;
    int64_t st_size, st_blocks;
    blksize_t st_blksize;
    struct timespec st_atim, st_mtim, st_ctim;
    ...;
};
"""

_NOT_DECLARATIONS = re.compile(
    r"/\*.*?\*/|//[^\n]*|^[ \t]*#(?:\\\n|[^\n])*|BATCHDEV_\w+_DECLS|^static [^;{]*\{.*?^\}$",
    re.M | re.S,
)
# The formatter leaves only a declaration's first line, and its closing brace, unindented.
_DECLARATION = re.compile(r"^\w[^;{]*(?:\{.*?^\})?;", re.M | re.S)
_TYPE = re.compile(r"(?:struct|enum) \w+(?= \{)|enum(?= \{)")
_FUNCTION = re.compile(r"(\w+)\)?\(")
_FIELD = re.compile(r"(\w+)(?:\)\(|[\[,;])")
_UNKNOWN_TO_CFFI = re.compile(r"\b(?:pthread_|sem_t|sigset_t|__u|_Align|Py)|[:\[]")


def _words(code: str) -> set[str]:
    """Each identifier, and each "struct NAME" or "enum NAME" that is not only pointed to."""
    return {*re.findall(r"\w+", code), *re.findall(r"(?:struct|enum) \w+\b(?! \*)", code)}


def _parse(header: Path, used: set[str]) -> Iterator[tuple[set[str], str]]:
    """The names that each declaration defines, and its text for cffi."""
    for text in _DECLARATION.findall(_NOT_DECLARATIONS.sub("", header.read_text())):
        kind, body = _TYPE.match(text), text.partition("{")[2].rpartition("}")[0]
        if kind and text.startswith("enum"):
            values = re.findall(r"^\s*(\w+)", body, re.M)
            yield {kind[0], *values} - {"enum"}, f"{kind[0]} {{ {', '.join(values)}, ... }};"
        elif kind:
            if "{" in body or (kind[0].startswith("struct batchdev_") and "src" in header.parts):
                continue  # Only pointers to it are passed.
            fields = [
                field
                for field in re.findall(r"[^;]+;", body)
                if not _UNKNOWN_TO_CFFI.search(field)
                and (header.parent == PUBLIC or used & set(_FIELD.findall(field)))
            ]
            yield {kind[0]}, f"{kind[0]} {{{''.join(fields)} ...; }};"
        elif function := _FUNCTION.search(text):
            yield {function[1]}, text


def generate(package: Path) -> tuple[str, list[Path]]:
    """Return the declarations, and the headers that the compiler needs for them."""
    source = "".join(path.read_text() for path in sorted(package.rglob("*.py")))
    used = set(re.findall(r"\w+", source))
    wanted = {*re.findall(r"\blib\.(\w+)", source), *re.findall(r"(?:struct|enum) \w+", source)}
    known = [(header, *found) for header in HEADERS for found in _parse(header, used)]
    chosen: dict[str, Path] = {}

    def choose(names: set[str]) -> None:
        for header, defined, text in known:
            if defined & names and text not in chosen:
                choose(_words(text) - defined)
                chosen[text] = header

    callbacks = [text for header, _, text in known if header == CALLBACKS]
    choose(wanted | _words("".join(callbacks)))
    constants = {name for name in wanted if name.isupper()} - _words("".join(chosen))
    lines = [f"#define {name} ..." for name in sorted(constants)]
    lines += [f'extern "Python+C" {text}' if text in callbacks else text for text in chosen]
    defining = [
        header
        for header in HEADERS
        if header in chosen.values()
        or constants & set(re.findall(r"#define (\w+)", header.read_text()))
    ]
    return SYSTEM_TYPES + "\n".join(lines), defining
