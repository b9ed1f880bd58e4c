"""The mock has the quirks that other tests rely on it for."""

import errno
import os

import pytest

from tests.c.support import cases
from tests.fuse.fixture import fuse  # noqa: F401

pytestmark = pytest.mark.root

test_from_c = cases.tests_of("fuse_quirks")


def test_fixture(fuse):  # noqa: F811
    mock = fuse(f"--fail=unlink:{errno.EROFS}")
    (mock.path / "file").write_text("through")
    assert (mock.backing / "file").read_text() == "through"
    with pytest.raises(OSError, match="Read-only"):
        os.unlink(mock.path / "file")
    assert mock.calls("unlink") == mock.calls("write") == 1
