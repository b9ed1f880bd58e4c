"""Make many Linux system calls in one kernel crossing."""

from . import _native
from ._report import Report
from ._run import BackendError, backend

__version__: str = _native.ffi.string(_native.lib.batchdev_version()).decode()

__all__ = [
    "BackendError",
    "Report",
    "backend",
]
