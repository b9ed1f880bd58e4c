"""Each typed method against the standard library."""

import errno
import mmap
import os
import socket
import struct

import pytest

import batchdev

pytestmark = pytest.mark.usefixtures("no_leaks")
RENAME_NOREPLACE = 1


def test_open_read_close_runs_again(batch, sample, backend):
    fd = batch.open(sample, os.O_RDONLY)
    data = batch.read(fd, 4096)
    closed = batch.close(fd)
    uid = batch.syscall("getuid")
    batch.run()
    assert (data.result(), closed.result(), uid.result()) == (b"0123456789", None, os.getuid())
    first = data.result()
    sample.write_bytes(b"new")
    batch.run(backend=backend)
    assert (first, data.result()) == (b"0123456789", b"new")
    assert batchdev.backend() == backend


def test_writing_and_seeking(batch, tmp_path):
    path, target = tmp_path / "file", bytearray(b"........")
    fd = batch.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    written = batch.write(fd, b"hello world")
    batch.pwrite(fd, memoryview(b"-W?")[1:], 6, size=1)
    batch.ftruncate(fd, 9)
    batch.fsync(fd)
    position = batch.lseek(fd, -3, os.SEEK_END)
    batch.readinto(fd, target)
    batch.preadinto(fd, memoryview(target)[4:], 0, size=2)
    middle = batch.pread(fd, 3, 2)
    batch.close(fd)
    batch.run()
    assert (written.result(), position.result(), middle.result()) == (11, 6, b"llo")
    assert (path.read_bytes(), target) == (b"hello Wor", b"Wor.he..")
    assert path.stat().st_mode & 0o777 == 0o600


def test_stat_has_the_fields_of_os_stat(batch, sample, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(sample)
    os.utime(sample, ns=(-1_500_000_001, 1_700_000_000_123_456_789))
    with sample.open() as file:
        ops = batch.stat(link), batch.stat(link, follow_symlinks=False), batch.fstat(file)
        extended = batch.statx(sample)
        batch.run()
    names = [name for name in dir(os.stat_result) if name.startswith("st_")]
    for op, expected in zip(ops, (sample.stat(), link.lstat(), sample.stat()), strict=True):
        assert op.result() == expected
        assert [getattr(op.result(), name) for name in names] == [
            getattr(expected, name) for name in names
        ]
    found, expected = extended.result(), sample.stat()
    shared = "mode ino nlink uid gid size blocks blksize atime_ns mtime_ns ctime_ns"
    for name in shared.split():
        assert getattr(found, f"stx_{name}") == getattr(expected, f"st_{name}")
    assert os.makedev(found.stx_dev_major, found.stx_dev_minor) == expected.st_dev


def test_directories(batch, tmp_path):
    odd = os.fsdecode(b"\xff name")
    top = batch.open(tmp_path, os.O_DIRECTORY)
    batch.mkdir("kept", 0o700, dir_fd=top)
    batch.mkdir("gone", dir_fd=top)
    batch.rmdir("gone", dir_fd=top)
    batch.symlink(odd, "old", dir_fd=top)
    batch.symlink("kept", "extra", dir_fd=top)
    batch.access("extra", os.X_OK, dir_fd=top)
    batch.unlink("extra", dir_fd=top)
    batch.rename("old", odd, src_dir_fd=top, dst_dir_fd=top)
    refused = batch.rename(tmp_path / odd, tmp_path / "kept", flags=RENAME_NOREPLACE)
    targets = batch.readlink(odd, dir_fd=top), batch.readlink(os.fsencode(odd), dir_fd=top)
    listing = batch.getdents(top)
    batch.close(top)
    with pytest.raises(FileExistsError) as caught:
        batch.run()
    assert (caught.value.filename, caught.value.filename2) == (
        str(tmp_path / odd),
        str(tmp_path / "kept"),
    )
    assert refused.ran
    assert [target.result() for target in targets] == [odd, b"\xff name"]
    assert sorted(os.listdir(tmp_path)) == ["kept", odd]
    found = {(name, inode) for name, inode, _ in listing.result() if name not in (".", "..")}
    assert found == {(entry.name, entry.inode()) for entry in os.scandir(tmp_path)}


def test_a_mapping_is_a_buffer_for_later_ops(batch, sample, pipe):
    fd = batch.open(sample, os.O_RDWR)
    size = batch.load(batch.fstat(fd), "st_size")
    mapping = batch.mmap(fd, size, prot=mmap.PROT_READ | mmap.PROT_WRITE)
    batch.close(fd)
    batch.madvise(mapping, mmap.MADV_SEQUENTIAL)
    batch.store(mapping, ord("x"), 9, size=1)
    word = batch.load(mapping, 2, size=2)
    batch.write(pipe[1], mapping)
    batch.munmap(mapping)
    batch.run()
    assert word.result() == struct.unpack("H", b"23")[0]
    assert os.read(pipe[0], 99) == sample.read_bytes() == b"012345678x"
    with open("/proc/self/maps") as maps:
        assert str(sample) not in maps.read()


@pytest.mark.parametrize("family", [socket.AF_UNIX, socket.AF_INET])
def test_sockets(batch, family):
    with socket.socket(family) as server:
        server.bind(("127.0.0.1", 0) if family == socket.AF_INET else "")
        server.listen()
        client = batch.socket(family, socket.SOCK_STREAM)
        batch.connect(client, server.getsockname())
        peer = batch.accept(server)
        batch.send(client, b"ping")
        batch.shutdown(client, socket.SHUT_WR)
        batch.send(peer, batch.recv(peer, 100))
        received = batch.recv(client, 100), batch.recv(peer, 100)
        flags = [batch.syscall("fcntl", fd, 1) for fd in (client, peer)]
        batch.close(client)
        batch.close(peer)
        batch.run()
    assert [op.result() for op in received] == [b"ping", b""]
    assert [op.result() for op in flags] == [1, 1]


def test_descriptors_are_not_inheritable(batch, sample):
    fd = batch.open(sample, os.O_RDONLY)
    batch.run()
    with open(fd.result()) as file:
        assert not os.get_inheritable(file.fileno())


def test_syscall_takes_every_kind_of_argument(batch, sample):
    name, own = bytearray(4096), batch.buffer(4096)
    lengths = batch.syscall("getcwd", name, len(name)), batch.syscall("getcwd", own, 4096)
    for path in (sample, str(sample), bytes(sample)):
        batch.syscall("close", batch.syscall("openat", -100, path, os.O_RDONLY))
    null = batch.syscall("chdir", None)
    refused = batch.syscall("execve", "/bin/false", None, None)
    unknown = batch.syscall(2000)
    batch.run(check=False)
    assert name[: lengths[0].result() - 1] == os.getcwdb()
    assert own.result()[: lengths[1].result() - 1] == os.getcwdb()
    for op, number in ((null, errno.EFAULT), (refused, errno.ENOSYS), (unknown, errno.ENOSYS)):
        with pytest.raises(OSError) as caught:
            op.result()
        assert caught.value.errno == number
