# The tests of the sys_batch interface.

.PHONY: compat-test-tools sys-batch-module

TEST_CPPFLAGS += $(COMPAT_CPPFLAGS)

TEST_DEPS += compat-test-tools
compat-test-tools: | needs-compat-test

# The module that the results are compared with is written for this one kernel.
sys-batch-module: | needs-vm
	@$(VM) build --kernel 6.12 bench/kernel >/dev/null

test test-guest: $(if $(filter 6.12,$(or $(KERNEL),6.12)),sys-batch-module)
