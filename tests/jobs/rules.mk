# The engine's threads under ThreadSanitizer. A host's test makes build/tests-tsan/NAME on demand.

# It does not follow fences, which only the public ring uses.
TSAN_CC = $(TEST_CC) -O1 -fsanitize=thread -Wno-tsan

build/tests-tsan/objects/%.o: %.c VERSION tests/jobs/rules.mk | needs-build
	@mkdir -p $(@D)
	$(TSAN_CC) $(TEST_COMPILE)

-include $(shell find build/tests-tsan/objects -name '*.d' 2>/dev/null)

build/tests-tsan/support.a: $(call objects,tests-tsan,$(TEST_SUPPORT) $(LIB_SOURCES))
	@rm -f $@
	$(AR) rcs $@ $^

$(call programs,tests-tsan,$(TEST_SOURCES)): build/tests-tsan/support.a
	$(TSAN_CC) $(TEST_LINK)
