import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.conftest import CHECKOUT
from tests.fuse.fixture import fuse  # noqa: F401

from .support import RUN


@pytest.fixture
def installed():
    """The command, where any user can run it."""
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o755)
        shutil.copy(CHECKOUT / "build/lib/batchdev/preload.so", home)
        yield Path(shutil.copy(RUN[0], home))
