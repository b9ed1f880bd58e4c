# Random programs, compared with a model.

.PHONY: test-programs

PROGRAMS ?= 100000
PROGRAMS_SOURCES := $(wildcard tests/programs/*.[ch])

build/tests/programs: $(PROGRAMS_SOURCES) build/tests/support.a $(LIB_STATIC) $(TEST_HEADERS)
	$(TEST_CC) -o $@ $(filter %.c %.a,$^)

build/tests-asan/programs: $(PROGRAMS_SOURCES) build/tests-asan/support.a $(TEST_HEADERS)
	$(TEST_CC) $(SANITIZE) -o $@ $(filter %.c %.a,$^)

TEST_DEPS += build/tests/programs
SLOW_CHECKS += test-programs

test-programs: build/tests/programs vm-ready ## Compare each backend with a model, in a guest [PROGRAMS=100000] [SEED=n] [TRIAL=n]
	$(VM_RUN) -- '$< $(PROGRAMS) $(SEED) $(if $(SEED),$(TRIAL))'
