.PHONY: test-guards

TEST_DEPS += build/tests/abi_example
SLOW_CHECKS += test-guards

# Built from the page itself, with the device's header and no library.
build/tests/abi_example: docs/abi.md driver/uapi/linux/batchdev.h | needs-build
	@mkdir -p $(@D)
	sed -n '/^```c$$/,/^```$$/{/^```/!p}' $< | $(CC) -Idriver/uapi $(TEST_CFLAGS) -x c -o $@ -

test-guards: $(filter build/tests/safety_%,$(TEST_PROGRAMS)) | needs-disks needs-vm needs-test ## Take out each of the driver's guards, and see its test fail [GUARDS=names] [KERNEL=...]
	$(PYTHON) -m tests.safety.remove_guards $(if $(KERNEL),--kernel $(KERNEL)) $(GUARDS)

.PHONY: test-disks
SLOW_CHECKS += test-disks

test-disks: build/tests/safety_short_disks vm-ready | needs-disks
	$(VM_RUN) -- $<
