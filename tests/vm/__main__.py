"""The command line: python -m tests.vm."""

import argparse
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from . import debug_kernel, guest, host, kernels, modules
from .errors import HarnessError

# As for timeout(1) and env(1): the failure is ours, not the command's.
HARNESS_FAILED = 125


def _run(arguments: argparse.Namespace) -> int:
    words = arguments.command
    command = words[0] if len(words) == 1 else shlex.join(words)
    if not command and not sys.stdin.isatty():
        raise HarnessError("a shell needs a terminal; give a command to run instead")
    options = guest.Options(
        icount=arguments.icount,
        cpus=arguments.cpus,
        memory=arguments.memory,
        kernel_arguments=tuple(arguments.append),
        load_driver=not arguments.no_driver,
        driver_source=arguments.driver_source,
        timeout=arguments.timeout,
    )
    return guest.run(command or None, kernels.get(arguments.kernel), options).status


def _build(arguments: argparse.Namespace) -> int:
    if arguments.headers:
        headers = arguments.headers.resolve()
        tree = modules.BuildTree(headers.name.removeprefix("linux-headers-"), headers)
    else:
        tree = kernels.get(arguments.kernel).build_tree
    if arguments.check:
        modules.check(arguments.source, tree)
    else:
        print(*sorted(modules.build(arguments.source, tree).glob("*.ko")), sep="\n")
    return 0


def _headers(arguments: argparse.Namespace) -> int:
    print(kernels.get(arguments.kernel).build_tree.headers)
    return 0


def _root(arguments: argparse.Namespace) -> int:
    print(kernels.get(arguments.kernel).root())
    return 0


def _source(_arguments: argparse.Namespace) -> int:
    print(debug_kernel.source())
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tests.vm")
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    kernel = argparse.ArgumentParser(add_help=False)
    kernel.add_argument("--kernel", help=f"one of {', '.join(kernels.NAMES)}")
    defaults = guest.Options()

    run = actions.add_parser("run", parents=[kernel], help="run a command in a guest")
    run.set_defaults(action=_run)
    run.add_argument("--icount", action="store_true", help="one CPU; 1 ns is 1 instruction")
    run.add_argument("--cpus", type=int, default=defaults.cpus)
    run.add_argument("--memory", default=defaults.memory)
    run.add_argument("--append", action="append", default=[], help="a kernel boot parameter")
    run.add_argument("--no-driver", action="store_true", help="build the driver, don't load it")
    run.add_argument("--driver-source", type=Path, default=defaults.driver_source, metavar="DIR")
    run.add_argument("--timeout", type=float, default=defaults.timeout, metavar="SECONDS")
    run.add_argument("command", nargs="*", help="a bash command, or a program and its arguments")

    build = actions.add_parser("build", parents=[kernel], help="build modules; print their paths")
    build.set_defaults(action=_build)
    build.add_argument("--headers", type=Path, metavar="DIR", help="use these, not --kernel's")
    build.add_argument("--check", action="store_true", help="run sparse; fail on any warning")
    build.add_argument("source", nargs="?", type=Path, default=modules.DRIVER)

    headers = actions.add_parser("headers", parents=[kernel], help="print the headers' path")
    headers.set_defaults(action=_headers)

    root = actions.add_parser("root", parents=[kernel], help="print the path of the guest's /")
    root.set_defaults(action=_root)

    source = actions.add_parser("source", help="print the path of the 6.12 source tree")
    source.set_defaults(action=_source)
    return parser


def main() -> int:
    """Carry out the action on the command line and return the exit status."""
    arguments = _parser().parse_args()
    # Unwind, so that no guest outlives us.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    try:
        return int(arguments.action(arguments))
    except HarnessError as error:
        host.say(str(error))
    except subprocess.CalledProcessError as error:
        host.say(f"{error.cmd[0]} failed with status {error.returncode}")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return HARNESS_FAILED


if __name__ == "__main__":
    sys.exit(main())
