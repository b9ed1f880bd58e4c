# The library, the examples, some C tests and the Python package, built with musl in build/musl/.

.PHONY: musl-library musl-programs musl-python test-musl

MUSL_CC = tests/musl/cc -std=gnu11 -Wall -Wextra -Werror -pthread $(LIB_CPPFLAGS) -MMD -MP
MUSL_TEST_CC = $(MUSL_CC) $(TEST_CPPFLAGS) -include tests/musl/glibc_extras.h
MUSL_LIB_OBJECTS := $(LIB_SOURCES:%.c=build/musl/%.o)
MUSL_EXAMPLES := $(EXAMPLES:build/%=build/musl/%)
MUSL_TESTS := $(addprefix build/musl/tests/,compat_slots library_diagnose jobs_api \
	library_calls library_fork library_interrupts library_numbers library_rings library_runs \
	library_workers library_map trees_walk)
# Not those that run glibc's programs. numpy crashes that Python by itself, and gevent lacks a wheel.
MUSL_PYTHON_TESTS := tests/jobs tests/python tests/trees --ignore=tests/python/test_install.py \
	--ignore-glob='*/test_c.py' -k 'not c_interface and not numpy and not greenlet' \
	--deselect tests/trees/test_scan.py::test_glibc_takes_what_is_not_text_byte_by_byte
MUSL_PYTHON := build/musl/venv/bin/python
MUSL_SITE := build/musl/venv/lib/python3.11/site-packages
DEBIAN_PYTHON := /usr/lib/python3.11/config-3.11-*

TEST_DEPS += musl-library
musl-library: build/musl/libbatchdev.so $(MUSL_EXAMPLES)
musl-programs: $(MUSL_TESTS)

build/musl/headers: | needs-build needs-musl
	machine=$$($(CC) -print-multiarch) && mkdir -p $@/$$machine && \
		ln -s /usr/include/linux /usr/include/asm-generic /usr/include/$$machine/asm $@ && \
		ln -s /usr/include/$$machine/python3.11 $@/$$machine

build/musl/libbatchdev/%.o: libbatchdev/%.c | build/musl/headers
	@mkdir -p $(@D)
	$(MUSL_CC) $(LIB_CFLAGS) -c -o $@ $<

build/musl/tests/%.o: tests/%.c | build/musl/headers
	@mkdir -p $(@D)
	$(MUSL_TEST_CC) -c -o $@ $<

build/musl/libbatchdev.so: $(MUSL_LIB_OBJECTS) libbatchdev/libbatchdev.map
	tests/musl/cc -shared -Wl,-z,defs,--version-script=libbatchdev/libbatchdev.map -o $@ $(filter %.o,$^)

build/musl/support.a: $(TEST_SUPPORT:%.c=build/musl/%.o) $(MUSL_LIB_OBJECTS)
	@rm -f $@
	$(AR) qcs $@ $^

$(MUSL_EXAMPLES): build/musl/examples/%: libbatchdev/examples/%.c build/musl/libbatchdev.so
	@mkdir -p $(@D)
	$(MUSL_CC) -o $@ $< -Lbuild/musl -lbatchdev '-Wl,-rpath,$$ORIGIN/..'

$(foreach source,$(TEST_SOURCES),$(eval $(call programs,musl/tests,$(source)): $(source)))
$(MUSL_TESTS): build/musl/support.a
	$(MUSL_TEST_CC) -o $@ $(filter %.c,$^) build/musl/support.a

# Debian's Python, linked with musl.
$(MUSL_PYTHON): tests/musl/python_adapter.c | build/musl/headers needs-musl-python
	mkdir -p $(@D) && echo 'home = /usr/bin' >$(@D)/../pyvenv.cfg
	libraries=/usr/lib/$$($(CC) -print-multiarch) && \
		tests/musl/cc -D_GNU_SOURCE -no-pie -Wl,-E,-rpath,$$libraries -o $@ $< $(DEBIAN_PYTHON)/python.o \
		-Wl,--whole-archive $(DEBIAN_PYTHON)/libpython3.11.a -Wl,--no-whole-archive \
		$$libraries/libz.a $$libraries/libexpat.a

# Wheels for musl. That Python looks for glibc's suffix on a module, or for none.
$(MUSL_SITE)/installed: tools/requirements/python.txt | needs-python
	rm -rf $(@D)
	$(PYTHON) -m pip -q install --no-compile --only-binary=:all: --target $(@D) \
		--platform musllinux_1_2_x86_64 --platform musllinux_1_1_x86_64 \
		-r $< pytest pytest-timeout hypothesis uvloop
	find $(@D) -name '*-musl.so' -exec sh -c 'mv "$$0" "$${0%.cpython-*}.so"' {} ';'
	touch $@

# From an sdist, so that pip finds no object of glibc's to reuse.
musl-python: $(MUSL_PYTHON) $(MUSL_SITE)/installed
	rm -rf build/musl/sdist $(MUSL_SITE)/batchdev* $(MUSL_SITE)/bin
	$(PYTHON) -c 'from setuptools import build_meta; build_meta.build_sdist("build/musl/sdist")' >/dev/null
	CC='$(CURDIR)/tests/musl/cc' CFLAGS='-O0 -Werror=implicit-function-declaration' $(PYTHON) -m pip -q \
		install --no-build-isolation --no-deps --no-cache-dir --target $(MUSL_SITE) build/musl/sdist/*
	ln -sf $(CURDIR)/$(MUSL_SITE)/bin/batchdev $(dir $(MUSL_PYTHON))

SLOW_CHECKS += test-musl
test-musl: musl-programs musl-python test-deps vm-ready ## Test the library and the Python package on musl, here and in a guest
	$(MUSL_PYTHON) -m tests.musl.in_use
	$(MUSL_PYTHON) $(PYTEST) $(MUSL_PYTHON_TESTS)
	ln -sf ../../tests/fuse_mock build/musl/tests/
	$(VM_RUN) -- 'set -e; for test in $(MUSL_TESTS); do $$test; done; $(dir $(MUSL_PYTHON))batchdev doctor'

-include $(wildcard $(MUSL_LIB_OBJECTS:.o=.d) build/musl/examples/*.d build/musl/tests/*.d \
	build/musl/tests/c/support/*.d)
