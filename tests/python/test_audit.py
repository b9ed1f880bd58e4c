"""Audit events (PEP 578). A hook can't be removed, so each test has a process of its own."""

import pytest

from tests.python.support import run_python

PRELUDE = """
import asyncio, mmap, os, pathlib, socket, sys, batchdev
os.chdir(sys.argv[1])
WATCHED = ("open", "os.", "mmap.", "socket.", "batchdev.")
heard, refused = [], []

def hook(event, args):
    if event.startswith(WATCHED):
        heard.append((event, *args))
        if args[0] in refused:
            raise PermissionError(args[0])

def events(action, *args):
    heard.clear()
    action(*args)
    return heard.copy()

loop = asyncio.new_event_loop()
loop.run_until_complete(batchdev.Batch().run_async())
sys.addaudithook(hook)
"""

AS_THEIR_NAMESAKES = """
top, file = os.open(".", os.O_RDONLY), os.open("file", os.O_RDWR | os.O_CREAT)
path = pathlib.Path("made")

def calls(on):
    on.close(on.open(b"file", os.O_RDONLY))
    on.ftruncate(file, 4096)
    on.mkdir(path, 0o700)
    on.rename(path, "moved", dst_dir_fd=top)
    on.rmdir("moved", dir_fd=top)
    on.symlink("target", "link")
    on.stat("file")
    on.unlink("link")

batch = batchdev.Batch()
assert events(calls, batch) == []
expected = events(calls, os)
assert len(expected) == 7
assert events(batch.run) == events(batch.run) == expected, heard
assert events(loop.run_until_complete, batch.run_async()) == expected, heard

for prot in (mmap.PROT_READ, mmap.PROT_WRITE, mmap.PROT_READ | mmap.PROT_WRITE):
    batch = batchdev.Batch()
    batch.munmap(batch.mmap(file, 100, prot=prot))
    assert events(batch.run) == events(mmap.mmap, file, 100, mmap.MAP_SHARED, prot), heard

batch = batchdev.Batch()
batch.getdents(top)
assert events(batch.run) == events(lambda: os.scandir(top).close()), heard

with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as client:
    server.bind("")
    server.listen()
    address, batch = server.getsockname(), batchdev.Batch()
    batch.connect(client, address)
    made = batch.socket(socket.AF_UNIX, socket.SOCK_STREAM)
    batch.connect(made, address)
    batch.syscall("close", made)
    assert events(batch.run) == [
        ("socket.connect", client, address),
        ("socket.__new__", made, socket.AF_UNIX, socket.SOCK_STREAM, 0),
        ("socket.connect", made, address),
        ("batchdev.syscall", batchdev._native.lib.__NR_close, (made,)),
    ], heard
"""

ROWS_AND_REFUSALS = """
batch = batchdev.Batch()
path = batch.column()
batch.mkdir(path, batch.column())
batch.rmdir(path)
assert events(batch.map, ["a", pathlib.Path("b")], [0o700, 0o750]) == [
    ("os.mkdir", "a", 0o700, -1), ("os.rmdir", "a", -1),
    ("os.mkdir", "b", 0o750, -1), ("os.rmdir", "b", -1),
], heard

plain, mapped = batchdev.Batch(), batchdev.Batch()
plain.mkdir("a"), plain.mkdir("b"), mapped.mkdir(mapped.column())
refused.append("b")
for run in (
    plain.run, lambda: loop.run_until_complete(plain.run_async()), lambda: mapped.map(["a", "b"])
):
    try:
        run()
    except PermissionError:
        assert os.listdir() == []
    else:
        sys.exit("the hook did not stop it")
refused.clear()
plain.run()
assert sorted(os.listdir()) == ["a", "b"]
"""


def test_the_events_of_os_before_any_call(backend, tmp_path):
    scripts = (AS_THEIR_NAMESAKES, "os.mkdir('empty'); os.chdir('empty')", ROWS_AND_REFUSALS)
    done = run_python("\n".join([PRELUDE, *scripts, "loop.close()"]), tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.host
def test_with_no_hook_no_event_is_built():
    code = """
import sys, batchdev
class Counted:
    asked = 0
    def __fspath__(self):
        Counted.asked += 1
        return "/"
batch = batchdev.Batch()
batch.close(batch.open(Counted(), 0))
batch.run()
print(Counted.asked)
sys.addaudithook(lambda event, args: event.startswith("batchdev") and print(event))
batch.run()
print(Counted.asked)
"""
    assert run_python(code).stdout.split() == ["1", "2"]
