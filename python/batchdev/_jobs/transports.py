"""Let send_many take asyncio's transports and StreamWriters.

A transport may encrypt what it is given, or still have earlier bytes to send. So its socket joins
the batch only when its own write() would do nothing but send. Types are known by their names and
methods, so that asyncio need not be imported.
"""

import errno
import os
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any

from .. import _native
from .._core.inputs import INPUT_BATCH_ITEMS, iterate, view_of

if TYPE_CHECKING:
    from asyncio import StreamWriter, WriteTransport

    from _typeshed import FileDescriptorLike

    Destination = FileDescriptorLike | WriteTransport | StreamWriter

Sent = int | OSError
# Sends to plain sockets, having checked them all. Gives the results and the first failure, if any.
SendPlain = Callable[[Iterable[Any]], tuple[list[Sent], OSError | None]]

# Any other transport, even a subclass of these, may do more in write() than send.
_DIRECT_TRANSPORTS = {
    ("asyncio.selector_events", "_SelectorSocketTransport"),
    ("uvloop.loop", "TCPTransport"),
    ("uvloop.loop", "UnixTransport"),
}
# The most that uvloop takes.
_NO_LIMIT = 2**31 - 1
_STREAM_WRITER = ("asyncio.streams", "StreamWriter")
_BARE_SOCKETS = {("asyncio.trsock", "TransportSocket"), ("uvloop.loop", "PseudoSocket")}


def _name(kind: type) -> tuple[str, str]:
    return kind.__module__, kind.__name__


def _is_writer(kind: type) -> bool:
    # A datagram transport may inherit a write() that does not work.
    return (
        hasattr(kind, "get_extra_info")
        and hasattr(kind, "is_closing")
        and hasattr(kind, "write")
        and not hasattr(kind, "sendto")
    )


def _writer_types(items: Collection[Any]) -> set[type]:
    """The types of the transports and StreamWriters among items."""
    kinds = _native.types_of(items)
    if not _BARE_SOCKETS.isdisjoint(map(_name, kinds)):
        warnings.warn(
            'sending to get_extra_info("socket") bypasses TLS and overtakes queued bytes: '
            "give send_many the transport or the StreamWriter itself",
            RuntimeWarning,
            stacklevel=5,
        )
    return set(filter(_is_writer, kinds))


def _transport_of(writer: Any) -> Any:
    return writer.transport if _name(type(writer)) == _STREAM_WRITER else writer


def _put_off_pausing(transport: Any, limits: ExitStack) -> None:
    def restore() -> None:
        if not transport.is_closing():
            transport.set_write_buffer_limits(high, low)

    low, high = transport.get_write_buffer_limits()
    transport.set_write_buffer_limits(_NO_LIMIT, low)
    limits.callback(restore)


def _idle_descriptor(writer: Any) -> int | None:
    """The descriptor on which writer.write() would at once send its data unchanged, if any."""
    transport = _transport_of(writer)
    if (
        _name(type(transport)) not in _DIRECT_TRANSPORTS
        or transport.is_closing()
        or transport.get_write_buffer_size()
    ):
        return None
    try:
        # Refused after write_eof() and during loop.sendfile(), of which there is no other sign.
        transport.write(b"")
    except RuntimeError:
        return None
    descriptor: int = transport.get_extra_info("socket").fileno()
    return descriptor


def _write(writer: Any, data: bytes, start: int = 0) -> Sent:
    """Hand the writer data[start:]. A closing one would drop that in silence."""
    if not writer.is_closing():
        try:
            writer.write(memoryview(data)[start:] if start else data)
        except RuntimeError as refusal:
            return OSError(errno.EPIPE, str(refusal))
        except OSError as error:
            return error
        # A transport whose send fails closes itself, and raises nothing.
        if not writer.is_closing():
            return len(data)
    return OSError(errno.EPIPE, os.strerror(errno.EPIPE))


def _finish(writer: Any, data: bytes, sent: Sent) -> Sent:
    """Hand the writer what its socket did not take."""
    if isinstance(sent, int):
        return _write(writer, data, sent)
    # After a real failure too, as that is how the transport learns of it.
    written = _write(writer, data)
    return sent if isinstance(written, OSError) and sent.errno != errno.EAGAIN else written


def _send_mixed(
    items: Iterable[Any], writer_types: set[type], data: bytes, send_plain: SendPlain
) -> tuple[list[Sent], OSError | None]:
    places: list[int] = []
    sockets: list[Any] = []
    batched: dict[int, tuple[int, Any]] = {}
    unbatched: list[tuple[int, Any]] = []
    for place, item in enumerate(items):
        if type(item) not in writer_types:
            sockets.append(item)
        elif (descriptor := _idle_descriptor(item)) is None or descriptor in batched:
            # A second message must wait for whatever is left of the first.
            unbatched.append((place, item))
            continue
        else:
            batched[descriptor] = place, item
            sockets.append(descriptor)
        places.append(place)

    results: list[Sent] = [0] * (len(places) + len(unbatched))
    # The batch goes first: write() can call a protocol, which may change any transport.
    for place, sent in zip(places, send_plain(sockets)[0], strict=True):
        results[place] = sent
    # For the same reason, no protocol is paused while another transport is in mid-message.
    with ExitStack() as limits:
        for place, writer in batched.values():
            if results[place] != len(data):
                _put_off_pausing(_transport_of(writer), limits)
                results[place] = _finish(writer, data, results[place])
    for place, writer in unbatched:
        results[place] = _write(writer, data)
    return results, next((sent for sent in results if isinstance(sent, OSError)), None)


def _lists(items: Iterator[Any]) -> Iterator[list[Any]]:
    """The items, in batches. If they end in an exception, those before it come first."""
    while True:
        taken: list[Any] = []
        endings: list[BaseException] = []
        try:
            taken.extend(islice(items, INPUT_BATCH_ITEMS))
        except KeyboardInterrupt:
            raise
        except BaseException as ending:
            endings.append(ending)
        yield taken
        if endings:
            raise endings.pop()
        if len(taken) < INPUT_BATCH_ITEMS:
            return


def _parts(sockets: Iterable[Any]) -> Iterator[tuple[Iterable[Any], set[type]]]:
    """The items in parts, each with the types of its writers.

    A wrong item stops a whole collection, but an iterator only from there on. So the plain
    items of an iterator go on as iterators, apart from its writers.
    """
    iterator = iterate(sockets, "sockets")
    if isinstance(sockets, Collection) and not isinstance(sockets, Iterator):
        yield sockets, _writer_types(sockets)
        return
    for taken in _lists(iterator):
        if not (writer_types := _writer_types(taken)):
            yield iter(taken), writer_types
            continue
        for kind, neighbours in groupby(taken, type):
            yield neighbours, writer_types & {kind}


def send(
    sockets: Iterable[Any], data: Any, send_plain: SendPlain, return_exceptions: bool
) -> list[Sent]:
    """Do send_many's work, leaving plain sockets to send_plain."""
    results: list[Sent] = []
    first_failure = None
    try:
        for part, writer_types in _parts(sockets):
            if writer_types:
                # A transport may keep what it is given, and the caller then change a buffer.
                data = data if type(data) is bytes else view_of(data).tobytes()
                sent, failure = _send_mixed(part, writer_types, data, send_plain)
            else:
                sent, failure = send_plain(part)
            if results:
                results += sent
            else:
                results = sent
            first_failure = first_failure or failure
    except Exception as ending:
        # An item that failed before the iterator did would go unseen.
        ending.__context__ = ending.__context__ or first_failure
        raise
    if first_failure and not return_exceptions:
        raise first_failure
    return results
