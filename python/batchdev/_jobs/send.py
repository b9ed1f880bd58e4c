"""Send one message to many sockets."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, overload

from .. import _native
from .._core.inputs import checked_input_batches, pin
from .._native import lib
from . import transports
from .results import Counts

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


@overload
def send_many(
    sockets: Iterable["transports.Destination"],
    data: "ReadableBuffer",
    *,
    return_exceptions: Literal[False] = ...,
) -> list[int]: ...
@overload
def send_many(
    sockets: Iterable["transports.Destination"],
    data: "ReadableBuffer",
    *,
    return_exceptions: bool,
) -> list[int | OSError]: ...
def send_many(
    sockets: Iterable["transports.Destination"],
    data: "ReadableBuffer",
    *,
    return_exceptions: bool = False,
) -> list[Any]:
    """Send data once to each socket, and return how many bytes each took.

    A socket is a descriptor or has fileno(). The send never blocks and raises no SIGPIPE: a full
    socket fails with EAGAIN, and one whose peer has gone with EPIPE. An ssl.SSLSocket is a
    TypeError. Every socket is tried, and errors are then as for stat_many().

    An asyncio transport or StreamWriter takes all the data, as by its write(), which it is given
    to if it has TLS or queued bytes. One that is closing or refuses to write fails with EPIPE.
    """
    owner, _address, size = pin(data)
    encrypted = getattr(sys.modules.get("ssl"), "SSLSocket", None)

    def send_plain(plain: Iterable[Any]) -> tuple[list[Any], OSError | None]:
        taken = checked_input_batches(_native.take_sockets, plain, "sockets", encrypted)
        results = Counts()
        results.run(lib.batchdev_send_many, (), taken, (owner, size))
        return results.values, results.failures[0] if results.failures else None

    return transports.send(sockets, data, send_plain, return_exceptions)
