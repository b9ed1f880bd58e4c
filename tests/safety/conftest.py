from pathlib import Path

RELOAD_TESTS = Path(__file__).with_name("test_reload.py")


def pytest_collection_modifyitems(items):
    # Once a test has run a batch in this process, the library's descriptor holds the module.
    items.sort(key=lambda item: item.path != RELOAD_TESTS)
