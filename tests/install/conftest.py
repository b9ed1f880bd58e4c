import os
import shutil

import pytest

from .commands import CHECKOUT, make


@pytest.fixture(autouse=True)
def no_outer_make(monkeypatch):
    for name in ("MAKEFLAGS", "DESTDIR", "PREFIX"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def source_copy(tmp_path):
    """All that installing needs, with nothing built and no virtualenv."""
    listing = make("--eval=list:;@echo $(INSTALL_SOURCES)", "list").split()
    for name in listing:
        source, copy = CHECKOUT / name, tmp_path / "source" / name
        os.makedirs(copy.parent, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, copy)
    return tmp_path / "source"
