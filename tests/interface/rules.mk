# The record of released interfaces, which tests/interface/test_record.py checks.

.PHONY: record-interfaces interface-tools

TEST_DEPS += interface-tools
interface-tools: | needs-interface

# The list of symbols comes first, as the library is linked with it.
record-interfaces: | needs-interface ## Rewrite libbatchdev.map and the record of released interfaces
	$(PYTHON) -m tests.interface.version_script
	$(MAKE) --no-print-directory lib python
	$(PYTHON) -m tests.interface.record
