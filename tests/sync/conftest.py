from tests.copying.conftest import in_memory  # noqa: F401
from tests.fuse.fixture import fuse  # noqa: F401
from tests.trees.conftest import _in_empty_directory, no_leaks, on_signal  # noqa: F401
