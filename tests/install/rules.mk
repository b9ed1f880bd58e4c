# The whole path of an installation, in a guest. Under emulation it is too slow for CI.

.PHONY: test-install install-stage install-test-tools

INSTALL_STAGE := build/install-stage

TEST_DEPS += install-test-tools
install-test-tools: | needs-install-test needs-deb

SLOW_CHECKS += test-install
test-install-ahead install-stage: $(INSTALL_STAGE)/complete

# The guest gets a built copy, as a user's clone would be, and a driver of another ABI.
$(INSTALL_STAGE)/complete: $(shell find $(INSTALL_SOURCES) -type f) tests/install/rules.mk \
		| vm-ready needs-dkms needs-install-test
	$(MAKE) --no-print-directory deb
	rm -rf $(INSTALL_STAGE) && mkdir -p $(INSTALL_STAGE)/source
	cp build/deb/*.deb $(INSTALL_STAGE)
	cp -R --parents $(INSTALL_SOURCES) $(INSTALL_STAGE)/source
	$(MAKE) -s -C $(INSTALL_STAGE)/source lib
	tar -cf $(INSTALL_STAGE)/source.tar -C $(INSTALL_STAGE)/source . && rm -r $(INSTALL_STAGE)/source
	cp -R driver VERSION $(INSTALL_STAGE)
	sed -i 's/\(define BATCHDEV_ABI_VERSION\s*\)/\199/' $(INSTALL_STAGE)/driver/uapi/linux/batchdev.h
	$(VM) build $(INSTALL_STAGE)/driver
	touch $@

# PARTS picks functions of whole-path. With stop_compiling first, DKMS copies a built module.
test-install: TIMEOUT ?= 2400
test-install: install-stage ## Install, use and uninstall in a guest, from source and from packages
	other_abi=$$($(VM) build $(if $(KERNEL),--kernel $(KERNEL)) $(INSTALL_STAGE)/driver) && \
		$(VM_RUN) --no-driver -- tests/install/whole-path $(INSTALL_STAGE) "$$other_abi" $(PARTS)
