# The library and the driver are upgraded apart, so each must work with the other's last release.

.PHONY: test-versions test-released-driver test-released-library

RELEASED_VERSION := 0.1.0
RELEASED_COMMIT := d955b1a
RELEASED := build/released-$(RELEASED_VERSION)
# Each side runs its own version's tests of the library.
VERSION_TESTS := $(addprefix build/tests/,library_runs library_rings library_descriptor jobs_api trees_walk)

$(RELEASED)/Makefile:
	@mkdir -p $(@D)
	git archive -o $(@D).tar $(RELEASED_COMMIT)
	tar -xmf $(@D).tar -C $(@D)

$(RELEASED)/$(LIB_STATIC): $(RELEASED)/Makefile | needs-build
	$(MAKE) -C $(RELEASED) -o needs-build $(LIB_STATIC) $(VERSION_TESTS)

# A program that was built on the release takes the short paths too.
$(RELEASED)/safety_short_jobs: tests/c/safety_short_jobs.c build/tests/support.a $(RELEASED)/$(LIB_STATIC)
	$(TEST_CC) -o $@ $^

SLOW_CHECKS += test-versions

test-versions: test-released-driver test-released-library

test-released-driver: $(RELEASED)/Makefile $(VERSION_TESTS) vm-ready
	$(VM_RUN) --driver-source $(RELEASED)/driver -- \
		'set -e; grep -Fx $(RELEASED_VERSION) /sys/module/batchdev/version; $(VERSION_TESTS:%=%;)'

test-released-library: $(RELEASED)/safety_short_jobs vm-ready
	$(VM_RUN) -- 'set -e; $(VERSION_TESTS:%=$(RELEASED)/%;) $<'
