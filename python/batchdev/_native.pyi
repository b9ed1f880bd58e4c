"""The extension: python/cdef/ declares what is in `lib`, and python/glue/ defines the rest."""

from typing import Any

ffi: Any
lib: Any

def begin_run(run: int, backend: int, in_main_thread: bool, /) -> None: ...
def end_run(run: int, /) -> None: ...
def backend_variable() -> str: ...
