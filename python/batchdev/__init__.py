"""Make many Linux system calls in one kernel crossing."""

from . import _native
from ._batch import Batch
from ._jobs import read_many, readlink_many, send_many, stat_many, unlink_many, write_many
from ._language import END, Label
from ._op import NotRunError, Op, Results
from ._operands import Buffer, Column
from ._report import Report
from ._run import BackendError, backend
from ._sampler import Sampler
from ._stats import Stats
from ._trees import rmtree, walk

_native.require_main_interpreter()

__version__: str = _native.ffi.string(_native.lib.batchdev_version()).decode()

__all__ = [
    "END",
    "BackendError",
    "Batch",
    "Buffer",
    "Column",
    "Label",
    "NotRunError",
    "Op",
    "Report",
    "Results",
    "Sampler",
    "Stats",
    "backend",
    "read_many",
    "readlink_many",
    "rmtree",
    "send_many",
    "stat_many",
    "unlink_many",
    "walk",
    "write_many",
]
