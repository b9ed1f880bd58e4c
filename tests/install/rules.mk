# What is too slow for CI: the whole path of an installation, in a guest, and the wheels.

.PHONY: test-install install-stage install-test-tools install-arm64 test-wheels

INSTALL_STAGE := build/install-stage

TEST_DEPS += install-test-tools
install-test-tools: | needs-install-test needs-deb

SLOW_CHECKS += test-install
install-stage: $(addprefix $(INSTALL_STAGE)/,source.tar dkms.tar other-abi/VERSION)
	cp "$$($(VM) build $(if $(KERNEL),--kernel $(KERNEL)) $(INSTALL_STAGE)/other-abi/driver)" \
		$(INSTALL_STAGE)/other-abi.ko

# The guest gets the packages, and a built copy, as a user's clone would be.
$(INSTALL_STAGE)/source.tar: $(shell find $(INSTALL_SOURCES) -type f) | needs-dkms install-test-tools
	rm -rf $(@D)/source $(@D)/*.deb && mkdir -p $(@D)/source
	cp -R --parents $(INSTALL_SOURCES) $(@D)/source
	DEB_BUILD_OPTIONS=noopt $(MAKE) -s -C $(@D)/source deb lib CFLAGS=-O0
	mv $(@D)/source/build/deb/*.deb $(@D)
	tar -cf $@ -C $(@D)/source .

$(INSTALL_STAGE)/dkms.tar: | needs-vm
	@mkdir -p $(@D)
	tar -cf $@ -C "$$($(PYTHON) -m tests.install.newer_dkms)" etc usr

$(INSTALL_STAGE)/other-abi/VERSION: VERSION $(shell find driver -type f) | needs-vm
	rm -rf $(@D) && mkdir -p $(@D)
	cp -R driver $(@D)
	sed -i 's/\(define BATCHDEV_ABI_VERSION\s*\)/\199/' $(@D)/driver/uapi/linux/batchdev.h
	cp VERSION $@

install-arm64: | install-test-tools needs-test needs-dkms needs-arm64
	$(PYTHON) $(PYTEST) tests/install/slow_arm64.py

# PARTS picks functions of whole-path. With stop_compiling first, DKMS copies a built module.
test-install: TIMEOUT ?= 2400
test-install: install-stage $(if $(PARTS),,install-arm64) vm-ready ## Install, use and uninstall in a guest, from source and from packages
	$(VM_RUN) --no-driver -- tests/install/whole-path $(INSTALL_STAGE) $(PARTS)

SLOW_CHECKS += test-wheels
test-wheels: wheels python | needs-test needs-wheels-test ## Install and use the wheels and the sdist
	$(PYTHON) $(PYTEST) tests/install/slow_wheels.py
