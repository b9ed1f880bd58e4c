"""Make many Linux system calls in one kernel crossing."""

from . import _native

_native.require_main_interpreter()

__version__: str = _native.ffi.string(_native.lib.batchdev_version()).decode()

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._batch.batch import Batch as Batch
    from ._batch.op import NotRunError as NotRunError, Op as Op, Results as Results
    from ._batch.operands import END as END, Buffer as Buffer, Column as Column, Label as Label
    from ._changes import (
        chmod_many as chmod_many,
        link_many as link_many,
        mkdir_many as mkdir_many,
        rename_many as rename_many,
        symlink_many as symlink_many,
        utime_many as utime_many,
    )
    from ._copy import copy_many as copy_many
    from ._copytree import copytree as copytree
    from ._entry import Entry as Entry
    from ._iter_read import iter_read as iter_read
    from ._jobs import (
        read_many as read_many,
        readlink_many as readlink_many,
        send_many as send_many,
        stat_many as stat_many,
        unlink_many as unlink_many,
        write_many as write_many,
    )
    from ._report import Report as Report
    from ._rmtree import rmtree as rmtree
    from ._run import BackendError as BackendError, backend as backend
    from ._sampler import Sampler as Sampler
    from ._scan import Scan as Scan, scan as scan
    from ._stats import Stats as Stats
    from ._sync import SyncResult as SyncResult, sync as sync
    from ._tree_size import TreeSize as TreeSize, tree_size as tree_size
    from ._walk import walk as walk
else:
    # Each module is loaded when one of its names is first used, so that a program starts at once.
    _NAMES = {
        "_batch.batch": "Batch",
        "_batch.op": "NotRunError Op Results",
        "_batch.operands": "END Buffer Column Label",
        "_changes": "chmod_many link_many mkdir_many rename_many symlink_many utime_many",
        "_copy": "copy_many",
        "_copytree": "copytree",
        "_entry": "Entry",
        "_iter_read": "iter_read",
        "_jobs": "read_many readlink_many send_many stat_many unlink_many write_many",
        "_report": "Report",
        "_rmtree": "rmtree",
        "_run": "BackendError backend",
        "_sampler": "Sampler",
        "_scan": "Scan scan",
        "_stats": "Stats",
        "_sync": "SyncResult sync",
        "_tree_size": "TreeSize tree_size",
        "_walk": "walk",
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
