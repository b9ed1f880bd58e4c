"""Whether a job may take an iterator's items before the earlier ones are done.

A generator may test for a file that an earlier item makes, or delete a source once it has given
it. So a job that can cost a file batches an iterator only if it plainly does nothing of the kind.
"""

import os
from itertools import count, repeat
from types import CodeType, GeneratorType, ModuleType

from .stdlib import Any, Iterator

_COLLECTIONS: tuple[Any, ...] = [], (), set(), range(0), "", b"", {}, {}.values(), {}.items()
_PLAIN_ITERATORS = {count, repeat, *(type(iter(empty)) for empty in _COLLECTIONS)}
_DATA = int, float, bytearray, os.PathLike, *map(type, _COLLECTIONS)
# These only compute a string, a number or a path. str has a `replace` too, but so has os.
_PURE_NAMES = frozenset(
    {"bytes", "enumerate", "int", "len", "range", "repr", "str", "zip", "items", "values"}
    | {"decode", "encode", "format", "join", "lower", "removeprefix", "removesuffix", "split"}
    | {"endswith", "startswith", "suffix"}
    | {"strip", "upper", "json", "dumps", "os", "path", "basename", "dirname", "splitext"}
    | {"Path", "joinpath", "name", "parent", "relative_to", "stem", "with_name", "with_suffix"}
)
# A listing of a directory is read ahead of its loop in any case.
_LISTERS = "batchdev", "glob", "pathlib", "posix"


def always(iterator: Iterator[Any]) -> bool:
    return True


def never(iterator: Iterator[Any]) -> bool:
    return False


def _lists(module: object) -> bool:
    return str(module).partition(".")[0] in _LISTERS


def is_pure(iterator: Any) -> bool:
    """True if it goes through collections or listings, and at most computes strings and paths."""
    if type(iterator) in (zip, enumerate):
        sources = iterator.__reduce__()[1]
        return all(isinstance(source, int) or is_pure(source) for source in sources)
    if not isinstance(iterator, GeneratorType):
        return type(iterator) in _PLAIN_ITERATORS or _lists(type(iterator).__module__)
    code, frame = iterator.gi_code, iterator.gi_frame
    if frame and _lists(frame.f_globals.get("__name__")):
        return True
    if code.co_name != "<genexpr>" or frame is None or CodeType in map(type, code.co_consts):
        return False
    variables = frame.f_globals | dict(frame.f_locals)
    # ".0" is what the first `for` goes through.
    return is_pure(variables.get(".0")) and all(
        name in _PURE_NAMES
        if isinstance(value := variables.get(name), ModuleType | type | None)
        else isinstance(value, _DATA)
        for name in code.co_names + code.co_freevars
    )
