# Installing, Debian packages and wheels.

.PHONY: install install-lib uninstall lib-as-owner deb wheels

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
INSTALLER = DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' LIBDIR='$(LIBDIR)' INCLUDEDIR='$(INCLUDEDIR)' \
	MANDIR='$(MANDIR)' packaging/install

install: lib-as-owner ## Install the library, the command and the driver, and load it [PREFIX=/usr/local] [DESTDIR=]
	@$(INSTALLER) all

install-lib: lib-as-owner ## Install the library and the command [PREFIX=/usr/local] [DESTDIR=]
	@$(INSTALLER) library

uninstall: ## Undo install or install-lib [PREFIX=/usr/local] [DESTDIR=]
	@$(INSTALLER) remove

# Under sudo, files that root built would stop the owner's next build.
BUILD_OWNER = $(shell stat -Lc '--reuid=%u --regid=%g' $(firstword $(wildcard build) .))
AS_OWNER = $(if $(filter 0,$(shell id -u)),$(if $(filter --reuid=0,$(BUILD_OWNER)),,setpriv $(BUILD_OWNER) --clear-groups))

lib-as-owner: | $(filter all lib,$(MAKECMDGOALS))
	@$(AS_OWNER) $(MAKE) -s --no-print-directory lib

# All that install needs. Packages are built in a copy, with Debian's compiler flags.
INSTALL_SOURCES := Makefile VERSION LICENSE dkms.conf debian driver libbatchdev packaging udev \
	tools/setup tools/packages

deb: | needs-build needs-deb ## Build the Debian packages, in build/deb/
	rm -rf build/deb && mkdir -p build/deb/source
	cp -R --parents $(INSTALL_SOURCES) build/deb/source
	sed "s/@VERSION@/$(LIB_VERSION)/; s/@DATE@/$$(date -Rr VERSION)/" debian/changelog.in \
		>build/deb/source/debian/changelog
	cd build/deb/source && env -u MAKEFLAGS dpkg-buildpackage --build=binary --no-sign
	rm -r build/deb/source

SDIST := build/wheels/batchdev-$(LIB_VERSION).tar.gz
SDIST_SOURCES := LICENSE MANIFEST.in README.md VERSION pyproject.toml setup.py driver libbatchdev python

# From a copy, since setuptools writes among the sources and another check may be doing so.
wheels: | needs-build needs-python needs-wheels ## Build wheels for x86-64 and arm64, and an sdist, in build/wheels/
	rm -rf build/wheels build/wheel-work/source && mkdir -p build/wheel-work/source
	tar -c --exclude='*.egg-info' $(SDIST_SOURCES) | tar -x -C build/wheel-work/source
	cd build/wheel-work/source && ../../../$(PYTHON) -c \
		'from setuptools import build_meta; build_meta.build_sdist("../../wheels")' >/dev/null
	packaging/build-wheel $(PYTHON) $(SDIST) x86_64
	packaging/build-wheel $(PYTHON) $(SDIST) aarch64
