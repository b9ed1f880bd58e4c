"""Make many Linux system calls in one kernel crossing."""

from . import _native
from ._batch.batch import Batch
from ._batch.op import NotRunError, Op, Results
from ._batch.operands import END, Buffer, Column, Label
from ._changes import chmod_many, link_many, mkdir_many, rename_many, symlink_many, utime_many
from ._copy import copy_many
from ._copytree import copytree
from ._entry import Entry
from ._iter_read import iter_read
from ._jobs import read_many, readlink_many, send_many, stat_many, unlink_many, write_many
from ._report import Report
from ._rmtree import rmtree
from ._run import BackendError, backend
from ._sampler import Sampler
from ._scan import Scan, scan
from ._stats import Stats
from ._sync import SyncResult, sync
from ._tree_size import TreeSize, tree_size
from ._walk import walk

_native.require_main_interpreter()

__version__: str = _native.ffi.string(_native.lib.batchdev_version()).decode()

__all__ = [
    "END",
    "BackendError",
    "Batch",
    "Buffer",
    "Column",
    "Entry",
    "Label",
    "NotRunError",
    "Op",
    "Report",
    "Results",
    "Sampler",
    "Scan",
    "Stats",
    "SyncResult",
    "TreeSize",
    "backend",
    "chmod_many",
    "copy_many",
    "copytree",
    "iter_read",
    "link_many",
    "mkdir_many",
    "read_many",
    "readlink_many",
    "rename_many",
    "rmtree",
    "scan",
    "send_many",
    "stat_many",
    "symlink_many",
    "sync",
    "tree_size",
    "unlink_many",
    "utime_many",
    "walk",
    "write_many",
]
