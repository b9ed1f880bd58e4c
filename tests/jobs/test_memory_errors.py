"""One item's ENOMEM is that item's alone."""

import errno
import os
import resource

import pytest

import batchdev
from tests.jobs.memory import resident
from tests.jobs.support import soft_limit, write

MIB = 1 << 20


@pytest.mark.parametrize("size", [25 * MIB, pytest.param(200 * MIB, marks=pytest.mark.host)])
def test_endless_file_leaves_room_for_the_next(backend, size):
    write("small", b"x")
    write("large")
    os.truncate("large", size)
    with soft_limit(resource.RLIMIT_AS, resident("VmSize") + 3 * size):
        endless, large, small = batchdev.read_many(
            ["/dev/zero", "large", "small"], return_exceptions=True
        )
    assert endless.errno == errno.ENOMEM
    assert (large.count(0), small) == (size, b"x")
