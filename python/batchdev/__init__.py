"""Make many Linux system calls in one kernel crossing."""

from . import _native
from ._jobs import read_many, readlink_many, send_many, stat_many, unlink_many, write_many
from ._report import Report
from ._run import BackendError, backend
from ._sampler import Sampler
from ._stats import Stats

__version__: str = _native.ffi.string(_native.lib.batchdev_version()).decode()

__all__ = [
    "BackendError",
    "Report",
    "Sampler",
    "Stats",
    "backend",
    "read_many",
    "readlink_many",
    "send_many",
    "stat_many",
    "unlink_many",
    "write_many",
]
