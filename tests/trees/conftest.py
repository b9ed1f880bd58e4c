import pytest

from tests.python.conftest import no_leaks, on_signal  # noqa: F401


@pytest.fixture(autouse=True)
def _in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
