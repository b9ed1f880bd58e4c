import asyncio
import os

import pytest

from tests.aio.support import own_threads
from tests.fuse.fixture import fuse  # noqa: F401
from tests.python.conftest import no_leaks  # noqa: F401
from tests.python.support import PATIENCE_SECONDS, wait_until


@pytest.fixture(autouse=True)
def _in_empty_directory(tmp_path, monkeypatch):
    """It also fails a test that leaves a thread behind."""
    # So that a cancelled read has cleaned up when its task ends, however busy the machine is.
    monkeypatch.setattr("batchdev._aio.calls.CANCEL_SECONDS", PATIENCE_SECONDS)
    monkeypatch.chdir(tmp_path)
    before = own_threads()
    yield
    wait_until(lambda: own_threads() <= before)


@pytest.fixture(params=["asyncio", pytest.param("uvloop", marks=pytest.mark.host)])
def run(request):
    """Runs a coroutine on each kind of loop."""
    if request.param == "asyncio":
        return asyncio.run
    import uvloop

    # Its first loop opens descriptors that it keeps.
    uvloop.run(asyncio.sleep(0))
    return uvloop.run


@pytest.fixture
def fifo():
    os.mkfifo("fifo")
    return "fifo"
