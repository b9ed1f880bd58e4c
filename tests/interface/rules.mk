# The record of released interfaces, which tests/interface/test_record.py checks.

.PHONY: record-interfaces interface-tools

TEST_DEPS += interface-tools
interface-tools: | needs-interface

# The list of symbols comes first, as the library is linked with it.
record-interfaces: | needs-interface ## Rewrite libbatchdev.map and the record of released interfaces
	$(PYTHON) -m tests.interface.version_script
	$(MAKE) --no-print-directory lib python
	$(PYTHON) -m tests.interface.record

# The first release's own tests, built with its headers and linked with its shared library.
OLD := build/old-programs
OLD_PROGRAMS := $(addprefix $(OLD)/bin/,compat_slots jobs_api library_builder library_calls \
	library_rings library_runs library_workers map_rows trees_walk)
OLD_INCLUDES := driver/uapi libbatchdev/include libbatchdev/compat/include tests/c

$(OLD)/$(LIB_SHARED): | needs-build
	@mkdir -p $(OLD)/bin
	git archive -o $(OLD).tar $(RELEASED_COMMIT)
	tar -xf $(OLD).tar -C $(OLD)
	$(MAKE) -s -C $(OLD) -o needs-build CFLAGS=-O0 TEST_CFLAGS=-O0 $(LIB_SHARED) build/tests/support.a

$(OLD)/bin/%: $(OLD)/$(LIB_SHARED)
	$(CC) -D_GNU_SOURCE= $(OLD_INCLUDES:%=-I$(OLD)/%) -O1 -pthread -o $@ $(OLD)/tests/c/$*.c \
		$(OLD)/build/tests/support.a $<

.PHONY: old-programs
old-programs: $(OLD_PROGRAMS)
TEST_DEPS += old-programs
