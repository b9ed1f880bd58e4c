"""Run commands in throw-away QEMU guests, the only place where the driver is ever loaded.

From the root of the checkout, with build/venv/bin/python (`--help` has the rest):

    python -m tests.vm run [--kernel K] [--icount] [--no-driver] [--timeout S] -- 'COMMAND'
    python -m tests.vm build [--kernel K | --headers DIR] [SOURCE_DIR]   # prints each .ko
    python -m tests.vm headers [--kernel K]                              # prints their path
    python -m tests.vm root [--kernel K]                                 # prints the guest's /

    from tests.vm import guest, kernels, modules

    kernel = kernels.get("6.12")
    built = modules.build(Path("bench/kernel"), kernel.build_tree)       # a directory of .ko
    result = guest.run(f"insmod {built}/x.ko && ...", kernel, guest.Options(icount=True))
    result.status, result.stdout                                         # or errors.HarnessError

The kernels are 6.12, 6.1, debug, latest, arm64 and host. All but the last are unpacked into
${XDG_CACHE_HOME:-~/.cache}/batchdev; remove one's directory there to get a newer version.
One guest runs at a time on a machine. Others queue, and their time limits start when they boot.

The command runs under bash as root, in the checkout, with no input. It sees:

    build/                 writable, and shared with the host
    $TMPDIR                a tmpfs, the place for test data
    /etc /tmp /usr /var    the host's, writable, with changes discarded
    all else               the host's, read-only
    /dev/batch             made by udevd under our rule; the group `batch` exists
    python                 that of build/venv
    $BATCHDEV_GUEST        the kernel's name
    $BATCHDEV_KO           the driver's file, even if it is not loaded
    $BATCHDEV_KDIR         the kernel's headers, also at /lib/modules/$(uname -r)/build

An arm64 guest has a small Debian root of its own in place of the host's files, but for the checkout
and the cache. Its build/ is the host's build/arm64/build, which `make vm-ready KERNEL=arm64` fills.

But for build/, a command may not see changes that the host makes while it runs.
A warning in the kernel's log is an error, and so is a leak on the debug kernel.
BATCHDEV_KVM=0 or 1 on the host overrides the guess at whether KVM works.
"""
