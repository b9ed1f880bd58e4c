from tests.trees.conftest import _in_empty_directory, no_leaks, on_signal  # noqa: F401
