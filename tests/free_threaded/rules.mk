# The Python package on free-threaded Python 3.14, which has an ABI of its own and no GIL.

.PHONY: free-threaded-package test-free-threaded test-free-threaded-ahead

FT := build/free-threaded
FT_PYTHON := $(FT)/venv/bin/python
# The bound on stat_many can't hold there, as that Python's allocator copies a bytearray to grow it.
FT_TESTS := tests/aio tests/jobs tests/python tests/trees --ignore-glob '*/test_c.py' \
	--ignore tests/python/test_install.py -k 'not greenlet' \
	--deselect 'tests/jobs/test_bounds.py::test_working_memory_is_bounded[stat]'
FREE_THREADED_PYTHON ?= $(FT)/conda/bin/python3.14t

# Debian 12 has none.
$(FT)/conda/bin/python3.14t:
	@command -v micromamba >/dev/null || \
		{ echo 'install micromamba, or set FREE_THREADED_PYTHON=/path/to/python3.14t' >&2; exit 1; }
	micromamba create -qy -p $(CURDIR)/$(FT)/conda --override-channels -c conda-forge \
		python-freethreading=3.14

# gevent has no wheel for it, and takes minutes to compile.
$(FT)/venv/installed: tools/requirements/test.txt tools/requirements/python.txt | $(FREE_THREADED_PYTHON)
	$(FREE_THREADED_PYTHON) -m venv $(@D)
	grep -hvx gevent $^ >$@
	$(FT_PYTHON) -m pip install -q --disable-pip-version-check -r $@

# From a copy, since setuptools writes among the sources and another check may be doing so.
free-threaded-package: $(FT)/venv/installed | needs-build
	rm -rf $(FT)/source && mkdir $(FT)/source
	cp -r LICENSE README.md VERSION pyproject.toml setup.py driver libbatchdev python $(FT)/source
	CFLAGS='-O0 -Werror=implicit-function-declaration' $(FT_PYTHON) -m pip install -q \
		--disable-pip-version-check --no-build-isolation --no-deps --no-cache-dir --force-reinstall \
		$(FT)/source

SLOW_CHECKS += test-free-threaded
test-free-threaded-ahead: $(FT)/venv/installed
test-free-threaded: free-threaded-package test-deps ## Test the Python package with no GIL [FREE_THREADED_PYTHON=path]
	$(FT_PYTHON) -c 'import sys, batchdev; assert not sys._is_gil_enabled()'
	$(FT_PYTHON) $(PYTEST) $(FT_TESTS)
