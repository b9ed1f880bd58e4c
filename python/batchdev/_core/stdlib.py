"""Names from the standard library, for the modules that a first job loads.

Importing typing, collections, functools and threading takes longer than starting Python, and
longer than a small job saves. So at run time these come from the C modules below those, and the
names that only a type checker reads are placeholders.
"""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
    from functools import partial
    from operator import index
    from threading import RLock
    from typing import Any, AnyStr, Generic, Literal, TypeVar, overload
else:
    from _collections_abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
    from _functools import partial
    from _operator import index
    from _thread import RLock

    class Any:
        def __init__(self, *args, **keywords):
            pass

        def __class_getitem__(cls, parameters):
            return cls

    AnyStr = Generic = Literal = TypeVar = overload = Any

__all__ = [
    "Any",
    "AnyStr",
    "Callable",
    "Collection",
    "Generic",
    "Iterable",
    "Iterator",
    "Literal",
    "Mapping",
    "RLock",
    "Sequence",
    "TypeVar",
    "index",
    "overload",
    "partial",
]
