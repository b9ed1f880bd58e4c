"""send_many on asyncio's and uvloop's transports, over socket pairs and the loopback."""

import asyncio
import errno
import os
import socket
import ssl
import subprocess
import sys
import warnings
from contextlib import asynccontextmanager

import pytest
import uvloop

import batchdev
from tests.jobs.support import pattern, write

# More than a socket takes at once.
LARGE = pattern(400_000)


@pytest.fixture(params=[asyncio, uvloop], ids=["asyncio", "uvloop"])
def run(request, backend):
    return lambda test: request.param.run(asyncio.wait_for(test(), 60))


@pytest.fixture(scope="module", autouse=True)
def _libuv_has_its_lasting_descriptors():
    uvloop.run(asyncio.sleep(0))


def tls(protocol):
    """Anonymous ciphers need no certificate."""
    context = ssl.SSLContext(protocol)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("aNULL:@SECLEVEL=0")
    return context


@asynccontextmanager
async def connection(*, encrypted=False):
    """Gives a StreamWriter, the reader at its far end, and the writer there."""
    accepted = asyncio.Queue()
    server = await asyncio.start_server(
        lambda *ends: accepted.put_nowait(ends),
        "127.0.0.1",
        0,
        ssl=tls(ssl.PROTOCOL_TLS_SERVER) if encrypted else None,
    )
    _, writer = await asyncio.open_connection(
        *server.sockets[0].getsockname(), ssl=tls(ssl.PROTOCOL_TLS_CLIENT) if encrypted else None
    )
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 32768)
    reader, far = await accepted.get()
    server.close()
    try:
        yield writer, reader, far
    finally:
        for end in (writer, far):
            end.transport.abort()
        await asyncio.gather(writer.wait_closed(), far.wait_closed(), return_exceptions=True)


@asynccontextmanager
async def unread_connection():
    """Gives a StreamWriter, and a far end that is read only when the test says so."""
    near, far = socket.socketpair()
    with far:
        far.setblocking(False)
        _, writer = await asyncio.open_unix_connection(sock=near)
        try:
            yield writer, far
        finally:
            writer.transport.abort()
            await asyncio.gather(writer.wait_closed(), return_exceptions=True)


async def receive(end, size):
    received = b""
    while len(received) < size:
        received += await asyncio.get_running_loop().sock_recv(end, size - len(received))
    return received


def test_idle_transports_are_batched_and_tls_is_not(run):
    async def test():
        async with (
            connection() as (plain, plain_reader, _),
            connection(encrypted=True) as (secure, secure_reader, _),
            unread_connection() as (local, local_far),
        ):
            near, far = socket.socketpair()
            with near, far, batchdev.Report() as report:
                items = [plain, secure, near, local.transport, secure.transport]
                assert batchdev.send_many(items, b"news") == [4] * 5
                assert far.recv(9) == b"news"
            assert report.calls == 3
            assert await plain_reader.readexactly(4) == local_far.recv(9) == b"news"
            assert await secure_reader.readexactly(8) == b"newsnews"

    run(test)


def test_queued_bytes_are_not_overtaken(run):
    async def test():
        async with unread_connection() as (writer, far):
            writer.write(LARGE)
            # The socket has room again, but the transport has not heard.
            start = far.recv(len(LARGE))
            assert writer.transport.get_write_buffer_size()
            assert batchdev.send_many([writer], b"last") == [4]
            assert start + await receive(far, len(LARGE) + 4 - len(start)) == LARGE + b"last"

    run(test)


def test_what_a_socket_leaves_is_queued_in_order(run):
    async def test():
        async with connection() as (writer, reader, _):
            data = bytearray(LARGE)
            with batchdev.Report() as report:
                sent = batchdev.send_many([writer, writer.transport, writer], data)
            data[:] = bytes(len(data))
            assert (sent, report.calls) == ([len(LARGE)] * 3, 1)
            assert await reader.readexactly(3 * len(LARGE)) == LARGE * 3

    run(test)


def test_full_socket_with_nothing_queued(run):
    async def test():
        async with unread_connection() as (writer, far):
            filled = os.write(writer.get_extra_info("socket").fileno(), LARGE)
            assert batchdev.send_many([writer], b"last") == [4]
            assert writer.transport.get_write_buffer_size() == 4
            assert await receive(far, filled + 4) == LARGE[:filled] + b"last"

    run(test)


def test_transports_that_can_take_nothing_fail_alone(run):
    async def test():
        async with (
            unread_connection() as (closing, closing_far),
            unread_connection() as (ended, _),
            unread_connection() as (deserted, gone),
            connection(encrypted=True) as (secure, _, _),
            unread_connection() as (good, far),
        ):
            closing.close()
            ended.write_eof()
            gone.close()
            secure.close()
            items = [closing, ended, deserted, secure, good]
            *failures, sent = batchdev.send_many(items, b"one", return_exceptions=True)
            assert ([error.errno for error in failures], sent) == ([errno.EPIPE] * 4, 3)
            assert deserted.is_closing()
            with pytest.raises(BrokenPipeError):
                batchdev.send_many(items, b"two")
            assert far.recv(9) == b"onetwo"
            assert await asyncio.get_running_loop().sock_recv(closing_far, 9) == b""

    run(test)


def test_nothing_lands_inside_a_file_that_is_being_sent(backend):
    async def test():
        async with unread_connection() as (writer, far):
            with open("file", "rb") as file:
                loop = asyncio.get_running_loop()
                sending = asyncio.create_task(loop.sendfile(writer.transport, file))
                start = await receive(far, 1)
                start += far.recv(len(LARGE))
                with pytest.raises(OSError, match="sendfile"):
                    batchdev.send_many([writer], b"intruder")
                assert start + await receive(far, len(LARGE) - len(start)) == LARGE
                await sending

    write("file", LARGE)
    asyncio.run(test())


def test_a_write_of_its_own_is_not_bypassed(run):
    class Shouting(asyncio.StreamWriter):
        def write(self, data):
            super().write(data.upper())

    async def test():
        async with unread_connection() as (writer, far):
            loud = Shouting(writer.transport, None, None, asyncio.get_running_loop())
            assert batchdev.send_many([loud], b"news") == [4]
            assert far.recv(9) == b"NEWS"
            loud.close()

    run(test)


def test_wrong_item_sends_nothing_but_a_failing_generator_loses_nothing(run):
    def failing(writer):
        yield writer
        raise KeyError

    async def test():
        async with connection(encrypted=True) as (writer, reader, _):
            with pytest.raises(TypeError):
                batchdev.send_many([writer, None], b"no")
            with pytest.raises(KeyError):
                batchdev.send_many(failing(writer), b"ok")
            assert await reader.readexactly(2) == b"ok"

    run(test)


def test_an_iterator_is_served_up_to_its_wrong_item(run):
    async def test():
        async with unread_connection() as (writer, far):
            number = writer.get_extra_info("socket").fileno()
            for first, rest in [(writer, writer), (number, number), (number, writer)]:
                with pytest.raises(TypeError):
                    batchdev.send_many(iter([first, None, rest]), b"ok")
                assert far.recv(9) == b"ok"

    run(test)


def test_paused_protocol_may_write_to_another_transport(run):
    async def test():
        async with connection() as (first, _, _), connection() as (second, reader, _):

            class Protocol(asyncio.Protocol):
                def pause_writing(self):
                    second.write(b"paused")

            original = first.transport.get_protocol()
            first.transport.set_protocol(Protocol())
            batchdev.send_many([first, second], LARGE)
            assert await reader.readexactly(len(LARGE) + 6) == LARGE + b"paused"
            first.transport.set_protocol(original)

    run(test)


def test_bare_socket_of_a_transport_gets_a_warning(run):
    async def test():
        async with unread_connection() as (writer, far):
            bare = writer.get_extra_info("socket")
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                with pytest.raises(RuntimeWarning):
                    batchdev.send_many([bare], b"no")
            with pytest.warns(RuntimeWarning, match="transport or the StreamWriter") as caught:
                assert batchdev.send_many([bare, bare], b"ok") == [2, 2]
            assert [warning.filename for warning in caught] == [__file__]
            assert far.recv(9) == b"okok"

    run(test)


@pytest.mark.host
def test_asyncio_is_not_imported():
    code = "import sys, batchdev; batchdev.send_many([], b''); sys.exit('asyncio' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
