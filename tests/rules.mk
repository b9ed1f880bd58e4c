# Guests and the test suite. tests/vm/__init__.py describes a guest, tests/conftest.py the suite.

.PHONY: vm vm-ready test test-host test-guest test-deps

VM_RUN = $(VM) run $(if $(KERNEL),--kernel $(KERNEL)) $(if $(TIMEOUT),--timeout $(TIMEOUT)) $(VM_ARGS)
PYTEST = -m pytest -o cache_dir=build/pytest-cache

# Passed through the environment, so that neither make nor the host's shell expands them.
unexport RUN PYTEST_ARGS
vm: export GUEST_COMMAND := $(value RUN)
test test-host test-guest: export PYTEST_WORDS := $(value PYTEST_ARGS)

vm-ready: needs-build needs-vm lib python

vm: vm-ready ## Run RUN='command', or a shell, in a guest [KERNEL=6.12|6.1|debug|latest|arm64|host] [TIMEOUT=s]
	@$(VM_RUN) -- "$$GUEST_COMMAND"

# Each tests/c/SUBJECT/NAME.c is the program SUBJECT_NAME; tests/c/support/ holds what they share.
TEST_SUPPORT := $(wildcard tests/c/support/*.c)
TEST_SOURCES := $(filter-out $(TEST_SUPPORT),$(wildcard tests/c/*/*.c))
# $(call programs,tests,SOURCES) names their programs under build/tests.
programs = $(addprefix build/$(1)/,$(subst /,_,$(2:tests/c/%.c=%)))
TEST_PROGRAMS := $(call programs,tests,$(TEST_SOURCES))
TEST_CPPFLAGS = -D_GNU_SOURCE= -Idriver/uapi -Itests/c $(LIB_CPPFLAGS)
TEST_CFLAGS = -std=gnu11 -O2 -g -Wall -Wextra -Werror -pthread
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
TEST_CC = $(CC) $(TEST_CPPFLAGS) $(TEST_CFLAGS)

# $(call objects,tests,SOURCES) names their objects under build/tests; the sources may be patterns.
objects = $(patsubst %.c,build/$(1)/objects/%.o,$(wildcard $(2)))
TEST_COMPILE = -MMD -MP -c -o $@ $<
TEST_LINK = -o $@ $(filter %.c %.o,$^) $(filter %.a,$^) $(TEST_LDLIBS)

build/tests/objects/%.o: %.c VERSION tests/rules.mk | needs-build
	@mkdir -p $(@D)
	$(TEST_CC) $(TEST_COMPILE)

build/tests-asan/objects/%.o: %.c VERSION tests/rules.mk | needs-build
	@mkdir -p $(@D)
	$(TEST_CC) $(SANITIZE) $(TEST_COMPILE)

$(foreach build,tests tests-asan tests-tsan,$(foreach source,$(TEST_SOURCES), \
	$(eval $(call programs,$(build),$(source)): $(call objects,$(build),$(source)))))
-include $(shell find build/tests/objects build/tests-asan/objects build/fuzz/objects -name '*.d' 2>/dev/null)

build/tests/support.a: $(call objects,tests,$(TEST_SUPPORT))
build/tests-asan/support.a: $(call objects,tests-asan,$(TEST_SUPPORT) $(LIB_SOURCES))
build/tests/support.a build/tests-asan/support.a:
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $^

$(TEST_PROGRAMS): build/tests/support.a $(LIB_STATIC)
	$(TEST_CC) $(TEST_LINK)

$(call programs,tests-asan,$(TEST_SOURCES)): build/tests-asan/support.a
	$(TEST_CC) $(SANITIZE) $(TEST_LINK)

TEST_DEPS += lib python $(TEST_PROGRAMS)
-include $(wildcard tests/*/rules.mk)

# Expanded late, since any rules.mk may add to the list.
.SECONDEXPANSION:
test-deps: needs-build needs-test $$(TEST_DEPS)

# The debug kernel is ten times slower, so unless PYTEST_ARGS has paths it runs those in C
# that work the driver hardest.
TESTS_ON_debug := safety differential programs fuzz library compat jobs/test_c.py
# The arm64 guest runs those too, and enough Python to show that the extension works there.
TESTS_ON_arm64 := $(TESTS_ON_debug) trees/test_c.py \
	$(patsubst %,jobs/test_%.py,read send stat unlink write)
GUEST_SELECTION := $(if $(TESTS_ON_$(KERNEL)),-o testpaths='$(TESTS_ON_$(KERNEL):%=tests/%)')

RUN_ON_HOST = eval "$(PYTHON) $(PYTEST) $$PYTEST_WORDS"
RUN_IN_GUEST = $(VM_RUN) -- "python $(PYTEST) $(GUEST_SELECTION) $$PYTEST_WORDS"
# Collecting on the host first leaves the tests compiled, which a guest is slow to do.
COMPILE_TESTS = $(RUN_ON_HOST) --collect-only >/dev/null 2>&1 || true

test test-guest: TIMEOUT ?= 2400

# A guest keeps one core busy, so the halves run together while the guest's output waits in a pipe.
# PYTEST_ARGS may pick tests that only a guest runs, for which pytest's status on the host is 5.
test: private SHELL := bash -o pipefail
test: test-deps vm-ready ## Run the tests on the host and in a guest [KERNEL=...] [PYTEST_ARGS=...]
	@$(COMPILE_TESTS)
	@$(RUN_IN_GUEST) 2>&1 | { $(RUN_ON_HOST) </dev/null; host=$$?; cat; ((host == 0 || host == 5)); }

test-host: test-deps ## Run the tests on the host, against the emulator
	$(RUN_ON_HOST)

test-guest: $(if $(filter arm64,$(KERNEL)),needs-test,test-deps) vm-ready ## Run the tests in a guest, against every backend
	@$(COMPILE_TESTS)
	$(RUN_IN_GUEST)
