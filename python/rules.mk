# The Python package, built in place for $(VENV) from the library's own objects.

.PHONY: python-locked

PY_EXTENSION := build/python/_native.abi3.so
PY_GLUE_OBJECTS := $(patsubst python/glue/%.c,build/python/glue/%.o,$(wildcard python/glue/*.c))
# cffi is told of whatever the package names of these headers.
PY_DECLARED := $(wildcard python/*.py python/batchdev/*.py python/batchdev/*/*.py python/glue/*.h \
	libbatchdev/include/batchdev/*.h libbatchdev/src/*/*.h)
python_path = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("$(1)"))')
PY_CPPFLAGS = -DPy_LIMITED_API=0x030A0000 -Ipython/glue -isystem $(call python_path,include)
PY_CC = $(CC) $(filter-out -D_GNU_SOURCE=,$(LIB_CPPFLAGS)) -D_GNU_SOURCE $(PY_CPPFLAGS) $(LIB_CFLAGS)
PY_TRY_LOADING = $(PYTHON) -c 'import ctypes, sys; ctypes.CDLL(sys.argv[1])'
TIDY_FLAGS += $(PY_CPPFLAGS)

python: lib | needs-python ## Build the Python package for build/venv/bin/python
	@flock build/python.lock $(MAKE) --no-print-directory python-locked

# Guests can't write beside the sources, and are slow to compile them.
python-locked: $(PY_EXTENSION) $(VENV)/bin/batchdev
	@test -L python/batchdev/$(<F) || ln -s ../../$< python/batchdev/
	@test -d python/batchdev/_command || ln -s ../../build/bin python/batchdev/_command
	@$(PYTHON) -m compileall -q python/batchdev

# cffi does not touch a file that would not change, hence the stamp.
build/python/emitted: $(PY_DECLARED)
	@mkdir -p $(@D)
	$(PYTHON) python/build_extension.py build/python/_native.c >/dev/null
	@touch $@

build/python/_native.c: build/python/emitted
	@:

build/python/_native.o: build/python/_native.c
	$(PY_CC) -I. -O1 -Wno-missing-field-initializers -MMD -MP -c -o $@ $<

build/python/glue/%.o: python/glue/%.c
	@mkdir -p $(@D)
	$(PY_CC) $(CFLAGS) -MMD -MP -c -o $@ $<

# A missing symbol shows only on loading, so load it before it replaces the one in use.
$(PY_EXTENSION): build/python/_native.o $(PY_GLUE_OBJECTS) $(LIB_OBJECTS) python/exports.map
	@$(CC) $(LDFLAGS) -shared -pthread -Wl,--version-script=python/exports.map -o $@.new \
		$(filter %.o,$^)
	@$(PY_TRY_LOADING) $@.new
	mv $@.new $@

$(VENV)/bin/batchdev:
	@echo '$(CURDIR)/python' >'$(call python_path,purelib)/batchdev.pth'
	@printf '#!/bin/sh\nexec "%s" -m batchdev "$$@"\n' '$(CURDIR)/$(PYTHON)' >$@
	@chmod +x $@

-include $(wildcard build/python/*.d build/python/glue/*.d)
