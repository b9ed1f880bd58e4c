"""Hypothesis strategies for file trees, and the means to put one on disk.

A tree is a dict from a name (bytes) to a file's contents, a Symlink, a HardLink or another tree.
"""

import os
from typing import NamedTuple

from hypothesis import HealthCheck, settings, strategies as st


class Symlink(NamedTuple):
    target: bytes


class HardLink(NamedTuple):
    """Another name for a file made earlier, chosen by this number; an empty file if none was."""

    choice: int


def seeded(examples):
    """The same examples on every run, and fewer in a guest, where Python is slow."""
    return settings(
        max_examples=max(examples // 50, 2) if "BATCHDEV_GUEST" in os.environ else examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


names = st.one_of(
    st.sampled_from([b"a", b"b", b"c", b"\xfe", b"new\nline", "é".encode(), b"...", b"n" * 255]),
    st.binary(min_size=1, max_size=12).filter(
        lambda name: b"/" not in name and b"\0" not in name and name not in (b".", b"..")
    ),
)

# Around the sizes at which reading changes its method. 251 is prime, so a misplaced piece shows.
_SIZES = [0, 1, 500, 4096, 32767, 32768, 32769, 65536, 65537, 200_000]
_PATTERN = bytes(range(251)) * 800
contents = st.one_of(
    st.binary(max_size=20),
    st.builds(
        lambda start, size: _PATTERN[start:][:size], st.integers(0, 9), st.sampled_from(_SIZES)
    ),
)

# No target holds "..", so none leads out of the tree.
_symlinks = st.builds(
    Symlink, st.lists(names | st.just(b"."), min_size=1, max_size=3).map(b"/".join)
)
_leaves = st.one_of(contents, _symlinks, st.builds(HardLink, st.integers(0, 9)))
_nodes = st.recursive(
    _leaves, lambda nodes: st.dictionaries(names, nodes, max_size=4), max_leaves=8
)
trees = st.dictionaries(names, _nodes, min_size=1, max_size=6)


def build(top, tree):
    """Make the tree in the directory top. Returns each entry's path from top, as bytes."""
    top = os.fsencode(top)
    made, files = [], []

    def fill(prefix, directory):
        for name, node in directory.items():
            made.append(prefix + name)
            path = os.path.join(top, made[-1])
            if isinstance(node, dict):
                os.mkdir(path)
                fill(made[-1] + b"/", node)
            elif isinstance(node, Symlink):
                os.symlink(node.target, path)
            elif isinstance(node, HardLink) and files:
                os.link(files[node.choice % len(files)], path)
            else:
                with open(path, "wb") as file:
                    file.write(node if isinstance(node, bytes) else b"")
                files.append(path)

    fill(b"", tree)
    return made
