from tests.fuse.fixture import fuse  # noqa: F401
