"""Make many Linux system calls in one kernel crossing."""

from . import _native

_native.require_main_interpreter()

__version__: str = _native.ffi.string(_native.lib.batchdev_version()).decode()

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._batch.batch import Batch as Batch
    from ._batch.op import NotRunError as NotRunError, Op as Op, Results as Results
    from ._batch.operands import END as END, Buffer as Buffer, Column as Column, Label as Label
    from ._core.library import BackendError as BackendError, backend as backend
    from ._core.reports import Report as Report
    from ._core.stats import Stats as Stats
    from ._jobs.changes import (
        chmod_many as chmod_many,
        link_many as link_many,
        mkdir_many as mkdir_many,
        rename_many as rename_many,
        symlink_many as symlink_many,
        utime_many as utime_many,
    )
    from ._jobs.copy import copy_many as copy_many
    from ._jobs.files import (
        read_many as read_many,
        readlink_many as readlink_many,
        stat_many as stat_many,
        unlink_many as unlink_many,
        write_many as write_many,
    )
    from ._jobs.reader import iter_read as iter_read
    from ._jobs.sampler import Sampler as Sampler
    from ._jobs.send import send_many as send_many
    from ._tree.copytree import copytree as copytree
    from ._tree.entry import Entry as Entry
    from ._tree.rmtree import rmtree as rmtree
    from ._tree.scan import Scan as Scan, scan as scan
    from ._tree.size import TreeSize as TreeSize, tree_size as tree_size
    from ._tree.sync import SyncResult as SyncResult, sync as sync
    from ._tree.walk import walk as walk
else:
    # Each module is loaded when one of its names is first used, so that a program starts at once.
    _NAMES = {
        "_batch.batch": "Batch",
        "_batch.op": "NotRunError Op Results",
        "_batch.operands": "END Buffer Column Label",
        "_jobs.changes": "chmod_many link_many mkdir_many rename_many symlink_many utime_many",
        "_jobs.copy": "copy_many",
        "_tree.copytree": "copytree",
        "_tree.entry": "Entry",
        "_jobs.reader": "iter_read",
        "_jobs.files": "read_many readlink_many stat_many unlink_many write_many",
        "_core.reports": "Report",
        "_tree.rmtree": "rmtree",
        "_core.library": "BackendError backend",
        "_jobs.send": "send_many",
        "_jobs.sampler": "Sampler",
        "_tree.scan": "Scan scan",
        "_core.stats": "Stats",
        "_tree.sync": "SyncResult sync",
        "_tree.size": "TreeSize tree_size",
        "_tree.walk": "walk",
    }
    _MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}
    __all__ = list(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = __import__(_MODULES[name], globals(), fromlist=[name], level=1)
        return globals().setdefault(name, getattr(module, name))

    def __dir__():
        return sorted({*globals(), *__all__})
