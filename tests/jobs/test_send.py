import errno
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress

import pytest

import batchdev
from tests.jobs.support import pattern


@pytest.fixture
def pair():
    with ExitStack() as stack:
        yield lambda: [stack.enter_context(end) for end in socket.socketpair()]


def drain(end):
    received = b""
    with suppress(BlockingIOError):
        while piece := end.recv(1 << 20, socket.MSG_DONTWAIT):
            received += piece
    return received


def test_broadcast_with_one_peer_full_and_one_gone(backend, pair):
    (first, first_peer), (full, _), (gone, gone_peer), (last, last_peer), (closed, _) = (
        pair() for _ in range(5)
    )
    with suppress(BlockingIOError):
        while True:
            full.send(bytes(65536), socket.MSG_DONTWAIT)
    gone_peer.close()
    closed.close()
    with open(os.devnull, "wb") as file:
        sockets = [first, full, gone, closed, file, last.fileno()]
        sent = batchdev.send_many(sockets, bytearray(b"news"), return_exceptions=True)
    assert sent[0] == sent[-1] == 4
    numbers = [errno.EAGAIN, errno.EPIPE, errno.EBADF, errno.ENOTSOCK]
    assert [error.errno for error in sent[1:-1]] == numbers
    assert (type(sent[1]), sent[1].filename) == (BlockingIOError, full.fileno())
    assert drain(first_peer) == drain(last_peer) == b"news"
    with pytest.raises(BrokenPipeError):
        batchdev.send_many([gone, last], b"more")
    assert drain(last_peer) == b"more"


def test_count_is_true_when_part_is_taken(backend, pair):
    near, far = pair()
    near.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 8192)
    data = pattern(200_000)
    (sent,) = batchdev.send_many([near], data)
    assert 0 < sent < len(data)
    assert drain(far) == data[:sent]


def test_socket_that_only_a_generator_holds_stays_open(pair):
    near, far = pair()

    class Copy:
        def __init__(self):
            self.fd = os.dup(near.fileno())

        def fileno(self):
            return self.fd

        def __del__(self):
            os.close(self.fd)

    assert batchdev.send_many((Copy() for _ in range(2)), b"x") == [1, 1]
    assert drain(far) == b"xx"


def test_wrong_arguments_send_nothing(pair):
    near, far = pair()
    for sockets, data in [([near, "3"], b"x"), ([near, None], b"x"), (b"\3", b"x"), ([near], "x")]:
        with pytest.raises(TypeError):
            batchdev.send_many(sockets, data)
    with pytest.raises(OverflowError):
        batchdev.send_many([near, 2**32 + near.fileno()], b"x")
    assert drain(far) == b""


@pytest.mark.host
def test_tls_socket_is_refused(pair):
    import ssl

    near, far = pair()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with context.wrap_socket(near, server_side=True, do_handshake_on_connect=False) as encrypted:
        with pytest.raises(TypeError, match="TLS"):
            batchdev.send_many([encrypted], b"secret")
        assert drain(far) == b""


@pytest.mark.host
def test_failure_in_a_reference_cycle_can_be_collected():
    """Before Python 3.13, collecting a memoryview that is still lent out crashes."""
    code = """if True:
        import gc, batchdev
        def fail(data):
            try:
                batchdev.send_many([-1], data)
            except OSError as error:
                cycle = error
        for data in (b"x", bytearray(b"x")):
            fail(data)
            fail(memoryview(data))
            gc.collect()
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
