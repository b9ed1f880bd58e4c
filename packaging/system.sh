#!/bin/bash
# The steps of an installation that change the running system: DKMS, the group, udev, the module.
# shellcheck disable=SC2154

group_entry="group batch"
running=$(uname -r)

refresh_loader() {
	((EUID != 0)) || ldconfig
}

announce_library() {
	refresh_loader
	[[ $(ldconfig -p) == *"${LIBDIR#/usr}/$soname"* ]] ||
		say "to use it, set LD_LIBRARY_PATH=$LIBDIR and PKG_CONFIG_PATH=$LIBDIR/pkgconfig"
}

check_system() {
	local headers=(/lib/modules/*/build/Makefil[e])

	((EUID == 0)) || die "the driver needs root: use sudo, or 'make install-lib' for the library alone"
	if ! command -v dkms >/dev/null || ((${#headers[@]} == 0)); then
		die "the driver needs DKMS and kernel headers: apt install dkms linux-headers-$running"
	fi
	if [[ -e /usr/src/batchdev-$version ]] && ! grep -qs ^/usr/src/batchdev- "$manifest"; then
		die "the driver is installed already, as a package or with another PREFIX: remove that first"
	fi
}

# Sets `versions` to those of the driver that this installation has placed.
find_driver_versions() {
	local entry

	versions=()
	for entry in "${!made[@]}"; do
		[[ ! $entry =~ ^/usr/src/batchdev-([^/]+)/dkms.conf$ ]] || versions+=("${BASH_REMATCH[1]}")
	done
}

unregister_driver() {
	local old

	find_driver_versions
	for old in "${versions[@]}"; do
		[[ ! $(dkms status "batchdev/$old") ]] || dkms remove "batchdev/$old" --all
	done
}

unload_module() {
	[[ ! -d /sys/module/batchdev ]] || rmmod batchdev ||
		say "programs are using the loaded module, so it stays until the next boot"
}

# In a chroot there is no udev to tell.
tell_udev() {
	udevadm "$@" || true
}

# Not only the running kernel: one that is installed already will trigger no build of its own.
build_modules() {
	local makefile kernel status failed=()

	dkms add "batchdev/$version"
	for makefile in /lib/modules/*/build/Makefil[e]; do
		kernel=${makefile%/build/*}
		kernel=${kernel##*/}
		status=0
		dkms install "batchdev/$version" -k "$kernel" || status=$?
		case $status in
		0) ;;
		77) say "passed over Linux $kernel, which lacks what the driver needs" ;;
		*) failed+=("$kernel") ;;
		esac
	done
	((${#failed[@]} == 0)) || build_failure="the module did not build for ${failed[*]}"
}

load_module() {
	local complaint certificate=/var/lib/dkms/mok.pub
	local ubuntu_certificate=/var/lib/shim-signed/mok/MOK.der

	if complaint=$(LC_ALL=C modprobe batchdev 2>&1); then
		tell_udev settle
		say "the driver is loaded"
		return
	fi
	say "the driver is not loaded, so programs use the emulator: $complaint"
	if [[ ! -e /lib/modules/$running/build ]]; then
		say "left for you: sudo apt install linux-headers-$running && sudo modprobe batchdev"
	elif [[ $complaint =~ Key\ was\ rejected|key\ not\ available|not\ permitted ]]; then
		[[ -e $certificate || ! -e $ubuntu_certificate ]] || certificate=$ubuntu_certificate
		say "left for you, under Secure Boot: sudo mokutil --import $certificate, then reboot"
	fi
}

invite_user() {
	local user=${SUDO_USER-}

	if [[ ! $user || " $(id -nG "$user") " != *" batch "* ]]; then
		say "left for you: sudo usermod -aG batch ${user:-USER}, then log in again"
	fi
}

start_driver() {
	local build_failure=

	if ! getent group batch >/dev/null; then
		groupadd --system batch
		note "$group_entry"
	fi
	tell_udev control --reload
	build_modules
	unload_module
	load_module
	invite_user
	[[ ! $build_failure ]] || die "$build_failure"
}

stop_driver() {
	find_driver_versions
	((${#versions[@]})) || return 0
	unload_module
	unregister_driver
	if [[ -v made[$group_entry] ]] && getent group batch >/dev/null; then
		groupdel batch || say "the group batch stays"
	fi
}
