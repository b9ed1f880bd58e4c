.PHONY: test-guards

SLOW_CHECKS += test-guards

test-guards: $(filter build/tests/safety_%,$(TEST_PROGRAMS)) build/tests/fuse_mock | needs-disks needs-vm needs-test ## Take out each of the driver's guards, and see its test fail [GUARDS=names] [KERNEL=...]
	$(PYTHON) -m tests.safety.remove_guards $(if $(KERNEL),--kernel $(KERNEL)) $(GUARDS)

.PHONY: test-disks
SLOW_CHECKS += test-disks

test-disks: build/tests/safety_short_disks vm-ready | needs-disks
	$(VM_RUN) -- $<
