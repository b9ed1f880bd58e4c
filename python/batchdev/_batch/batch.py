"""The Batch class."""

import operator
import os
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, NoReturn

from .._core import library
from .._native import audit_hooked, ffi, lib
from . import calls, decode, encode, events, leaks, maps
from .builder import Builder, is_mapping, size_of
from .encode import Descriptor, DirFd, Int, Path, Size, Source, Target, at, owner, pack_times
from .op import LATEST_RUN, Op
from .operands import END, Buffer, Column, Label
from .table import Table

_BATCH = ffi.typeof("struct batchdev_batch *")
_OUTCOMES = (lib.BATCHDEV_ON_FAILED, lib.BATCHDEV_ON_ZERO, lib.BATCHDEV_ON_POSITIVE)
_STATX_BASIC_STATS = 0x7FF
_OFFSET_SIZE = 8


class Batch:
    """A list of ops that run in order, in one kernel crossing where the driver allows.

    A method that adds an op returns it. A wrong argument raises TypeError, ValueError or
    OverflowError, and the batch stays usable. Most ints may also be an earlier op or a column.
    Data is a bytes-like object, a Buffer, an op that fills a buffer, or an mmap op. It is not
    copied, and can't be resized while the batch lives. A size or an offset that does not fit
    its buffer is a ValueError if it is a constant, and otherwise fails the op with EINVAL.

    A batch can be run again, and added to between runs. While it runs, any other use of it raises
    RuntimeError. Each op raises the audit event of its namesake in `os`, `mmap` or `socket`, all
    of them before the run's first call, and with the Op in place of a result that is yet to come.
    """

    __slots__ = ("__weakref__", "_builder", "_column_count", "_releases", "_unplaced")

    def __init__(self) -> None:
        self._builder = Builder()
        self._column_count = 0
        # Labels that a jump names.
        self._unplaced: set[Label] = set()
        # Only a batch with jumps can pass over a release.
        self._releases: leaks.Releases | None = None

    def run(self, *, backend: str | None = None, check: bool = True) -> None:
        """Run every op, without the GIL. With `check`, then raise the first unhandled OSError.

        `backend` is "ring", "write" or "emulator"; one that can't be used raises BackendError.
        If a signal handler raises, only the clean-up ops run before its exception arrives.
        """
        self._run(backend, check, leaks.warn_of)

    async def run_async(self, *, backend: str | None = None, check: bool = True) -> None:
        """As run(), on a new thread. If cancelled, it ends once the clean-up ops have run."""
        from .._aio import jobs  # loads asyncio

        # So that a warning names the line that awaits.
        found: list[str] = []
        try:
            await jobs.run(lambda: self._run(backend, check, found.extend))
        finally:
            leaks.warn_of(found)

    def _run(self, backend: str | None, check: bool, warn: Callable[[list[str]], None]) -> None:
        program, ops = self._builder.program, self._builder.ops
        with program as address:
            if self._releases or self._column_count:
                self._prepare(0)
            if audit_hooked():
                events.announce(ops, [])
            if self._releases:
                library.choose(backend)  # or the run before would be warned of again
            program.note_start(len(ops))
            try:
                batch = ffi.cast(_BATCH, address)
                library.checked(library.call(lib.batchdev_run, batch, backend=backend))
                program.ended = True
            finally:
                if self._releases:
                    warn(self._releases.leaks_of_run(program))
            failure = program.first_failure() if check else -1
        if failure >= 0 and (op := ops[failure]) is not None:
            raise LATEST_RUN.error(op)

    def map(
        self, *columns: Iterable[Any], backend: str | None = None, check: bool = True
    ) -> memoryview:
        """Run the batch for each row of the columns, given in the order they were made.

        Each op's results() then has its results. Returns the errno of each row's first unhandled
        failure, or 0. With `check`, the first such failure is raised once every row has run.
        The columns must be of one length. Every item is taken and checked before any row runs.

        A row takes 9 bytes for each op, and a copy of each Buffer. Reads of 256 bytes or more
        take turns with 16 MiB, and keep only what they got.
        """
        items = [maps.items_of(column) for column in columns]
        with self._builder.program as address:
            self._prepare(len(items))
            ops = [op for op in self._builder.ops if op is not None]
            table = Table(items, (op._value for op in ops))
            with maps.Arguments(items, ops) as arguments:
                plan = maps.Plan(table, ops, arguments)
                if audit_hooked():
                    events.announce(ops, items)
                try:
                    plan.run(self._builder.program, ffi.cast(_BATCH, address), backend)
                finally:
                    if self._releases:
                        leaks.warn_of(self._releases.leaks_of_map(table))
        if check:
            maps.raise_first_failure(table, ops)
        return table.errnos.toreadonly()

    async def map_async(
        self, *columns: Iterable[Any], backend: str | None = None, check: bool = True
    ) -> memoryview:
        """As map(), on a new thread. If cancelled, it ends once the clean-up ops have run."""
        from .._aio import jobs  # loads asyncio

        return await jobs.run(lambda: self.map(*columns, backend=backend, check=check))

    def _prepare(self, column_count: int) -> None:
        """Call this with the program entered, so that no op can be added after it."""
        if self._unplaced:
            raise ValueError(f"{next(iter(self._unplaced))!r} was never placed")
        if column_count != self._column_count:
            raise TypeError(
                f"the batch has {self._column_count} column(s) for map() to fill in, "
                f"but {column_count} were given"
            )
        if self._releases:
            self._releases.update(self._builder.ops)

    # The language: any call, memory, in-line ops and jumps.

    def syscall(self, call: str | int, *args: Any, accept_failed: bool = False) -> Op[int]:
        """Add any system call, by name or number. EINTR is reported, not retried.

        An argument is an int, None for NULL, a buffer, a str or PathLike, an op or a column.
        Nothing checks what the kernel does with them, so a wrong size can corrupt memory.
        Its audit event is "batchdev.syscall", with the number and a tuple of the arguments.
        """
        if not isinstance(call, (str, int)):
            raise TypeError(f"a system call is a name or a number, not {type(call).__name__}")
        kinds, words = "", []
        for arg in args:
            kind, word = ("x", arg) if type(arg) is int else self._builder.classify(arg)
            kinds += kind
            words.append(word)
        flags = calls.ACCEPT_FAILED if accept_failed else 0
        return self._builder.add(calls.generic(call, kinds, flags), *words)

    def buffer(self, size: int) -> Buffer:
        """New memory for ops to fill or read. In map(), each row has its own."""
        return Buffer(self._builder.program, size_of(operator.index(size)))

    def column(self) -> Column:
        """A new argument for map() to fill in, from its next parameter."""
        self._builder.program.ensure_idle()
        self._column_count += 1
        return Column(self._builder.program, self._column_count - 1)

    def load(self, source: Source, offset: "Int | str" = 0, size: int = 8) -> Op[int]:
        """Load 1, 2, 4 or 8 bytes, zero-extended. The offset may name a field, as "st_size" does.

        The source is a buffer, an op that fills one, or an op that gives an address.
        """
        fields = source._call.fields if isinstance(source, Op) else None
        if isinstance(offset, str):
            if not fields or offset not in fields:
                raise ValueError(f"{source!r} has no field {offset!r}")
            offset, size = fields[offset]
        size = encode.word_size(size)
        if isinstance(source, Op) and source._call.output is None and not is_mapping(source):
            address, origin = self._builder.add(calls.HIDDEN_ADD, source, offset), 0
        else:
            address, origin = self._builder.word(source, offset, size, writable=False)
        return self._builder.add(calls.LOAD, address, size, origin)

    def store(
        self,
        target: Target,
        value: Int,
        offset: Int = 0,
        size: int = 8,
        *,
        accept_failed: bool = False,
    ) -> Op[None]:
        """Store the low 1, 2, 4 or 8 bytes of a value in a buffer or a mapping."""
        size = encode.word_size(size)
        address, origin = self._builder.word(target, offset, size, writable=True)
        return self._builder.add(calls.STORE.accepting(accept_failed), address, value, size, origin)

    def add(self, a: Int, b: Int, *, accept_failed: bool = False) -> Op[int]:
        """a + b, wrapping at 64 bits. With accept_failed, a failed op gives its negative errno."""
        return self._builder.add(calls.ADD.accepting(accept_failed), a, b)

    def sub(self, a: Int, b: Int, *, accept_failed: bool = False) -> Op[int]:
        """a - b. It jumps on the sign of its result, so it also compares."""
        return self._builder.add(calls.SUB.accepting(accept_failed), a, b)

    def and_(self, a: Int, b: Int, *, accept_failed: bool = False) -> Op[int]:
        """a & b."""
        return self._builder.add(calls.AND.accepting(accept_failed), a, b)

    def label(self) -> Label:
        """A new label. Place it once, after each op that jumps to it."""
        return Label(self._builder.program, self._builder.program.label())

    def place(self, label: Label) -> None:
        """Put a label before the next op to be added."""
        self._check_own(label, Label)
        if label is END or label._place is not None:
            raise ValueError(f"{label!r} is placed already")
        self._builder.program.place(label._number)
        label._place = len(self._builder.ops)
        self._unplaced.discard(label)

    def jump(
        self,
        op: Op[Any],
        *,
        failed: Label | None = None,
        zero: Label | None = None,
        positive: Label | None = None,
    ) -> None:
        """After each of these outcomes of an op, go on at that label.

        `failed` handles the op's failure. It is also taken if the op did not run, and if it is
        an in-line op whose result is negative. Jumping over the close or munmap of what an op
        made leaves that open, and gives a ResourceWarning.
        """
        self._check_own(op, Op)
        pairs = zip(_OUTCOMES, (failed, zero, positive), strict=True)
        jumps = [(outcome, label) for outcome, label in pairs if label is not None]
        if not jumps:
            raise TypeError("jump() needs at least one of failed, zero and positive")
        for _, label in jumps:
            self._check_ahead(label, op._value)
        self._releases = self._releases or leaks.Releases()
        for outcome, label in jumps:
            self._builder.program.jump(op._value, outcome, label._number)
            if label is not END and label._place is None:
                self._unplaced.add(label)
        if failed is not None:
            self.may_fail(op)

    def goto(self, label: Label) -> None:
        """Add an op that always jumps."""
        self._check_ahead(label, len(self._builder.ops))
        self.jump(self._builder.add(calls.HIDDEN_ADD, 0, 0), zero=label)

    def may_fail(self, op: Op[Any]) -> None:
        """Handle an op's failure by going on: run() will not raise it."""
        self._check_own(op, Op)
        for candidate in (op, *op._refusals()):
            self._builder.program.change_flags(candidate._value, calls.MAY_FAIL, 0)

    def cleanup(self, op: Op[Any]) -> None:
        """Run an op even if the batch is interrupted before it, provided its arguments ran."""
        self._check_own(op, Op)
        if next(op._refusals(), None):
            raise ValueError("an op whose size or offset is checked in the run can't clean up")
        self._builder.mark_cleanup(op)

    def _check_own(self, thing: Any, kind: type) -> None:
        if not isinstance(thing, kind):
            raise TypeError(f"expected {kind.__name__}, not {type(thing).__name__}")
        if thing is not END and getattr(thing, "_program", None) is not self._builder.program:
            raise ValueError(f"{thing!r} belongs to another batch")

    def _check_ahead(self, label: Label, index: int) -> None:
        self._check_own(label, Label)
        if label._place is not None and label._place <= index:
            raise ValueError(f"{label!r} is behind the op, and jumps go only forward")

    # The common calls, with the names and conventions of `os` and `socket`.

    def open(self, path: Path, flags: int, mode: Int = 0o777, *, dir_fd: DirFd = None) -> Op[int]:
        """Open a file. The descriptor is not inheritable."""
        flags = operator.index(flags) | os.O_CLOEXEC
        return self._builder.add(calls.OPEN, at(dir_fd), path, flags, mode)

    def close(self, fd: Int) -> Op[None]:
        """Close a descriptor. One that an op gave is closed even if the run is interrupted."""
        return self._builder.add(calls.CLOSE_OWN if isinstance(fd, Op) else calls.CLOSE, fd)

    def read(self, fd: Descriptor, size: Int, *, max_size: int | None = None) -> Op[bytes]:
        """Read up to `size` bytes. A size that is an op or a column needs max_size."""
        return self._builder.add(calls.READ, fd, *self._builder.output(size, max_size))

    def pread(
        self, fd: Descriptor, size: Int, offset: Int, *, max_size: int | None = None
    ) -> Op[bytes]:
        """As read(), from an offset in the file."""
        return self._builder.add(calls.PREAD, fd, *self._builder.output(size, max_size), offset)

    def readinto(self, fd: Descriptor, buffer: Target, size: Size = None) -> Op[int]:
        """Read into a buffer, or into its first `size` bytes. The result is how many came."""
        span = self._builder.span(buffer, size, writable=True)
        return self._builder.add(calls.READINTO, fd, *span)

    def preadinto(self, fd: Descriptor, buffer: Target, offset: Int, size: Size = None) -> Op[int]:
        """As readinto(), from an offset in the file."""
        span = self._builder.span(buffer, size, writable=True)
        return self._builder.add(calls.PREADINTO, fd, *span, offset)

    def write(self, fd: Descriptor, data: Source, size: Size = None) -> Op[int]:
        """Write data, or its first `size` bytes. The result is how many were written."""
        return self._builder.add(calls.WRITE, fd, *self._builder.span(data, size))

    def pwrite(self, fd: Descriptor, data: Source, offset: Int, size: Size = None) -> Op[int]:
        """As write(), at an offset in the file."""
        return self._builder.add(calls.PWRITE, fd, *self._builder.span(data, size), offset)

    def lseek(self, fd: Descriptor, offset: Int, whence: Int = os.SEEK_SET) -> Op[int]:
        """Move a file's position. The result is the new one."""
        return self._builder.add(calls.LSEEK, fd, offset, whence)

    def fsync(self, fd: Descriptor) -> Op[None]:
        """Flush a file to its disk."""
        return self._builder.add(calls.FSYNC, fd)

    def ftruncate(self, fd: Descriptor, size: Int) -> Op[None]:
        """Set an open file's size."""
        return self._builder.add(calls.FTRUNCATE, fd, size)

    def fstat(self, fd: Descriptor) -> Op[os.stat_result]:
        """As stat(), of an open file."""
        return self._builder.add(calls.FSTAT, fd, Buffer(self._builder.program, decode.STAT_SIZE))

    def stat(
        self, path: Path, *, dir_fd: DirFd = None, follow_symlinks: bool = True
    ) -> Op[os.stat_result]:
        """As os.stat(). load() can take a field of the result by its name."""
        status = Buffer(self._builder.program, decode.STAT_SIZE)
        flags = 0 if follow_symlinks else lib.AT_SYMLINK_NOFOLLOW
        return self._builder.add(calls.STAT, at(dir_fd), path, status, flags)

    def statx(
        self, path: Path, mask: Int = _STATX_BASIC_STATS, flags: Int = 0, *, dir_fd: DirFd = None
    ) -> Op[SimpleNamespace]:
        """The result has the stx_* fields, with times as stx_mtime_ns and so on."""
        status = Buffer(self._builder.program, decode.STATX_SIZE)
        return self._builder.add(calls.STATX, at(dir_fd), path, flags, mask, status)

    def getdents(self, fd: Descriptor, size: int = 32768) -> Op[list[tuple[str, int, int]]]:
        """The next `size` bytes of a directory, as (name, inode, d_type), "." and ".." included."""
        return self._builder.add(calls.GETDENTS, fd, *self._builder.output(operator.index(size)))

    def mkdir(self, path: Path, mode: Int = 0o777, *, dir_fd: DirFd = None) -> Op[None]:
        """Make one directory, with `mode` less the umask."""
        return self._builder.add(calls.MKDIR, at(dir_fd), path, mode)

    def unlink(self, path: Path, *, dir_fd: DirFd = None) -> Op[None]:
        """Remove a name that is not a directory."""
        return self._builder.add(calls.UNLINK, at(dir_fd), path, 0)

    def rmdir(self, path: Path, *, dir_fd: DirFd = None) -> Op[None]:
        """Remove an empty directory."""
        return self._builder.add(calls.RMDIR, at(dir_fd), path, lib.AT_REMOVEDIR)

    def rename(
        self,
        src: Path,
        dst: Path,
        *,
        src_dir_fd: DirFd = None,
        dst_dir_fd: DirFd = None,
        flags: Int = 0,
    ) -> Op[None]:
        """Rename, replacing any `dst`. The flags are those of renameat2(2)."""
        return self._builder.add(calls.RENAME, at(src_dir_fd), src, at(dst_dir_fd), dst, flags)

    def readlink(self, path: Path, *, dir_fd: DirFd = None) -> Op[str | bytes]:
        """The link's target: bytes if the path is bytes, and otherwise a str."""
        as_bytes = not isinstance(path, Column) and isinstance(os.fspath(path), bytes)
        call = calls.READLINK_BYTES if as_bytes else calls.READLINK
        return self._builder.add(call, at(dir_fd), path, *self._builder.output(decode.PATH_MAX))

    def symlink(self, src: Path, dst: Path, *, dir_fd: DirFd = None) -> Op[None]:
        """Make `dst` a symbolic link whose target is `src`."""
        return self._builder.add(calls.SYMLINK, src, at(dir_fd), dst)

    def link(
        self,
        src: Path,
        dst: Path,
        *,
        src_dir_fd: DirFd = None,
        dst_dir_fd: DirFd = None,
        follow_symlinks: bool = False,
    ) -> Op[None]:
        """Make a hard link. A src that is a symbolic link is itself linked, by default."""
        flags = lib.AT_SYMLINK_FOLLOW if follow_symlinks else 0
        return self._builder.add(calls.LINK, at(src_dir_fd), src, at(dst_dir_fd), dst, flags)

    def chmod(self, path: Path, mode: Int, *, dir_fd: DirFd = None) -> Op[None]:
        """Set a file's mode, following a symbolic link."""
        return self._builder.add(calls.CHMOD, at(dir_fd), path, mode)

    def fchmod(self, fd: Descriptor, mode: Int) -> Op[None]:
        """As chmod(), on an open file."""
        return self._builder.add(calls.FCHMOD, fd, mode)

    def chown(
        self, path: Path, uid: Int, gid: Int, *, dir_fd: DirFd = None, follow_symlinks: bool = True
    ) -> Op[None]:
        """Set a file's owner and group. An ID of -1 stays as it is."""
        flags = 0 if follow_symlinks else lib.AT_SYMLINK_NOFOLLOW
        return self._builder.add(calls.CHOWN, at(dir_fd), path, owner(uid), owner(gid), flags)

    def fchown(self, fd: Descriptor, uid: Int, gid: Int) -> Op[None]:
        """As chown(), on an open file."""
        return self._builder.add(calls.FCHOWN, fd, owner(uid), owner(gid))

    def utime(
        self,
        path: Path,
        times: tuple[float, float] | None = None,
        *,
        ns: tuple[int, int] | None = None,
        dir_fd: DirFd = None,
        follow_symlinks: bool = True,
    ) -> Op[None]:
        """Set (atime, mtime), which are constants. With neither, both become the run's time."""
        flags = 0 if follow_symlinks else lib.AT_SYMLINK_NOFOLLOW
        packed = pack_times(times, ns)
        return self._builder.add(calls.UTIME, at(dir_fd), path, packed, flags, times, ns)

    def futime(
        self,
        fd: Descriptor,
        times: tuple[float, float] | None = None,
        *,
        ns: tuple[int, int] | None = None,
    ) -> Op[None]:
        """As utime(), on an open file."""
        return self._builder.add(calls.FUTIME, fd, 0, pack_times(times, ns), 0, times, ns)

    def copy_file_range(
        self,
        src: Descriptor,
        dst: Descriptor,
        count: Int,
        offset_src: Size = None,
        offset_dst: Size = None,
    ) -> Op[int]:
        """Copy up to `count` bytes in the kernel. With no offset, the file's position is used."""
        count = size_of(count)
        places: list[Buffer | int] = []
        for offset in offset_src, offset_dst:
            if offset is None:
                places.append(0)
                continue
            # The kernel moves the offset on, so each run stores it anew.
            place = Buffer(self._builder.program, _OFFSET_SIZE)
            stored = self._builder.add(calls.HIDDEN_STORE, place, offset, _OFFSET_SIZE, 0)
            count = self._builder.add(calls.HIDDEN_ADD, 0, count, stored)
            places.append(place)
        return self._builder.add(calls.COPY_FILE_RANGE, src, places[0], dst, places[1], count, 0)

    def access(self, path: Path, mode: Int, *, dir_fd: DirFd = None) -> Op[None]:
        """Unlike os.access(), it fails when the answer is no, so that a jump can act on it."""
        return self._builder.add(calls.ACCESS, at(dir_fd), path, mode)

    def mmap(
        self,
        fd: Descriptor,
        size: Int,
        flags: int = lib.MAP_SHARED,
        prot: Int = lib.PROT_READ,
        offset: Int = 0,
    ) -> Op[int]:
        """Map a file. The result is an address, and later ops can use the op as a buffer."""
        if (flags := operator.index(flags)) & lib.MAP_FIXED:
            raise ValueError("MAP_FIXED could replace memory that is in use")
        return self._builder.add(calls.MMAP, 0, size_of(size), prot, flags, fd, offset)

    def munmap(self, mapping: Op[int]) -> Op[None]:
        """Undo an mmap op, even if the run is interrupted. No later op may use the mapping."""
        return self._builder.add(calls.MUNMAP, *self._builder.whole(mapping))

    def madvise(self, mapping: Op[int], advice: Int) -> Op[None]:
        """Give one of mmap.MADV_* for the whole of an mmap op."""
        return self._builder.add(calls.MADVISE, *self._builder.whole(mapping), advice)

    def socket(self, family: Int, type: int, proto: Int = 0) -> Op[int]:
        """Make a socket. The descriptor is not inheritable."""
        type = operator.index(type) | lib.SOCK_CLOEXEC
        return self._builder.add(calls.SOCKET, family, type, proto)

    def connect(
        self, fd: Descriptor, address: "str | bytes | os.PathLike[Any] | tuple[Any, ...]"
    ) -> Op[None]:
        """Connect to a Unix socket's path, or to (host, port) with a numeric host."""
        packed = encode.socket_address(address)
        return self._builder.add(calls.CONNECT, fd, packed, len(packed), address)

    def accept(self, fd: Descriptor, flags: int = 0) -> Op[int]:
        """Accept a connection. The descriptor is not inheritable."""
        return self._builder.add(calls.ACCEPT, fd, 0, 0, operator.index(flags) | lib.SOCK_CLOEXEC)

    def send(self, fd: Descriptor, data: Source, flags: Int = 0, *, size: Size = None) -> Op[int]:
        """Send data, or its first `size` bytes. The result is how many were sent."""
        return self._builder.add(calls.SEND, fd, *self._builder.span(data, size), flags)

    def recv(
        self, fd: Descriptor, size: Int, flags: Int = 0, *, max_size: int | None = None
    ) -> Op[bytes]:
        """As read(), from a socket, with socket.MSG_* flags."""
        return self._builder.add(calls.RECV, fd, *self._builder.output(size, max_size), flags)

    def shutdown(self, fd: Descriptor, how: Int) -> Op[None]:
        """Shut a socket down. `how` is one of socket.SHUT_*."""
        return self._builder.add(calls.SHUTDOWN, fd, how)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a batch can't be copied or pickled")
