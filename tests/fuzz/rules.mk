# The fuzzers: driver/ is of the device, in a guest, and library.c of libbatchdev, on the host.

.PHONY: fuzz fuzz-lib

FUZZ_SECONDS ?= 60
SLOW_CHECKS += fuzz fuzz-lib

build/tests/fuzz_driver: $(call objects,tests,tests/fuzz/driver/*.c) build/tests/support.a
	$(TEST_CC) $(TEST_LINK)

TEST_DEPS += build/tests/fuzz_driver

# The time limit leaves room for booting, for finding a hang, and for the leak scan.
fuzz: build/tests/fuzz_driver vm-ready ## Fuzz the driver on the debug kernel [FUZZ_SECONDS=60] [SEED=n] [EPISODE=n]
	$(VM) run --kernel $(or $(KERNEL),debug) --timeout $$(($(FUZZ_SECONDS) + 900)) -- \
		'$< $(FUZZ_SECONDS) $(SEED) $(if $(SEED),$(EPISODE))'

FUZZ_LIB_SOURCES := tests/fuzz/library.c $(filter-out %/main.c,$(wildcard tests/programs/*.c)) \
	$(LIB_SOURCES)

FUZZ_CC = clang $(TEST_CPPFLAGS) $(TEST_CFLAGS) $(SANITIZE) -fsanitize=fuzzer

build/fuzz/objects/%.o: %.c VERSION | needs-fuzz-lib
	@mkdir -p $(@D)
	$(FUZZ_CC) $(TEST_COMPILE)

build/fuzz/library: $(call objects,fuzz,$(FUZZ_LIB_SOURCES))
	@mkdir -p $(@D)/corpus
	$(FUZZ_CC) $(TEST_LINK)

fuzz-lib: build/fuzz/library ## Fuzz the library and the interpreter with libFuzzer [FUZZ_SECONDS=60] [SEED=n]
	$< -max_total_time=$(FUZZ_SECONDS) $(if $(SEED),-seed=$(SEED)) -timeout=60 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(<D)/ $(<D)/corpus
