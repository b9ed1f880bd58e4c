"""Where git's rules come from, against git."""

import errno
import os

import pytest

from tests.patterns.git import agreed, by_scan, git, init, write
from tests.trees.support import make

pytestmark = pytest.mark.host


@pytest.fixture(autouse=True)
def _repository(_apart_from_the_users_git):
    init("top")
    make("top/a", "top/b", "top/sub/a", "top/sub/b")


def test_later_sources_win():
    write("home/.config/git/ignore", "a\nb\n")
    assert agreed("top") == []
    write("top/.git/info/exclude", "!a\n")
    assert agreed("top") == ["a", "sub/a"]
    write("top/.gitignore", ".*\na\n!b\n")
    assert agreed("top") == ["b", "sub/b"]
    write("top/sub/.gitignore", "!a\n")
    assert agreed("top") == ["b", "sub/a", "sub/b"]


def test_rules_above_the_top(monkeypatch):
    write(".gitignore", "*\n")
    write("top/.gitignore", "/sub/a\n")
    os.symlink("top/sub", "link")
    assert agreed("top/sub") == agreed("link") == agreed("top/sub/../sub") == ["b"]
    monkeypatch.chdir("top/sub")
    assert agreed(".") == ["b"]
    write("../.gitignore", "sub/\n!b\n")
    assert agreed(".") == []


def test_a_nested_repository_has_its_own_rules():
    write("top/.gitignore", ".*\na\n")
    make("top/sub/.git/")
    assert agreed("top") == ["b", "sub/b"]
    init("top/sub")
    write("top/sub/.git/info/exclude", "b\n")
    assert agreed("top") == ["b", "sub/a"]


def test_outside_a_repository_only_the_files_below_count():
    make("plain/top/a", "plain/top/b", "plain/top/c", "plain/top/.git/x")
    write("plain/.gitignore", "a\n")
    write("home/.config/git/ignore", "b\n")
    write("plain/top/.gitignore", ".gitignore\nc\n")
    assert by_scan("plain/top") == ["a", "b"]


def test_a_linked_worktree():
    git("top", "commit", "-q", "--allow-empty", "-m", "first")
    git("top", "worktree", "add", "-q", "../linked")
    make("linked/a", "linked/b", "linked/sub/c")
    write("top/.git/info/exclude", "a\n")
    assert agreed("linked") == ["b", "sub/c"]
    write("more", "c\n")
    git("linked", "config", "core.repositoryFormatVersion", "1")
    git("linked", "config", "extensions.worktreeConfig", "true")
    git("linked", "config", "--worktree", "core.excludesFile", "../more")
    assert agreed("linked") == ["b"]
    assert agreed("linked/sub") == []


def test_a_submodule():
    init("made")
    make("top/.git/modules/")
    os.rename("made/.git", "top/.git/modules/sub")
    write("top/sub/.git", "gitdir: ../.git/modules/sub\r\n")
    write("top/.git/modules/sub/info/exclude", "a\n")
    write("top/.git/info/exclude", "b\n")
    assert agreed("top") == ["a", "sub/b"]
    assert agreed("top/sub") == ["b"]


def test_a_repository_named_by_the_environment(monkeypatch):
    init("other")
    write("other/.git/info/exclude", "/sub/a\n")
    monkeypatch.setenv("GIT_DIR", os.path.abspath("other/.git"))
    monkeypatch.setenv("GIT_WORK_TREE", os.path.abspath("top"))
    assert agreed("top/sub") == ["b"]
    monkeypatch.delenv("GIT_WORK_TREE")
    monkeypatch.chdir("top")
    assert agreed(".") == ["a", "b", "sub/b"]


def test_a_ceiling(monkeypatch):
    write("top/.gitignore", "a\n")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", f"/nowhere:{os.path.abspath('top')}")
    assert by_scan("top/sub") == ["a", "b"]


@pytest.mark.parametrize(
    ("config", "ignored"),
    [
        ("[core]\n\texcludesFile = ~/rules\n", True),
        ("\ufeff# c\r\n[CORE] EXCLUDESFILE=~/rules ; c\r\n", True),
        ('[alias]\nx = "a;\\"\\\n[b"\n[core]\nflag\nexcludesfile = "~/ru"\\\nles', True),
        ("[core]\nexcludesfile = ~/with space  \n", True),
        ("[core]\nexcludesfile = ../home/rules\n", True),
        ("[core]\nexcludesfile = ~/rules\nexcludesfile =\n", False),
        ("[core]\nexcludesfile = /dev/null\n", False),
        ('[core "x"]\nexcludesfile = ~/rules\n', False),
        ("[include]\npath = absent\npath = more\n", True),
        ('[includeIf "gitdir:top/"]\npath = ~/more\n', True),
        ('[includeIf "gitdir:HERE/t*/.git"]\npath = more\n', True),
        ('[includeIf "gitdir:TOP/"]\npath = more\n', False),
        ('[includeIf "gitdir/i:TOP/"]\npath = more\n', True),
        ('[includeIf "gitdir:~/"]\npath = more\n', False),
        ('[includeIf "gitdir:./"]\npath = more\n', False),
    ],
)
def test_the_syntax_of_configuration(config, ignored):
    write("home/.gitconfig", config.replace("HERE", os.getcwd()))
    write("home/more", "[core]\nexcludesfile = ~/rules\n")
    write("home/rules", "a\n")
    write("home/with space", "a\n")
    assert ("a" not in agreed("top")) == ignored


def test_the_order_of_configuration(monkeypatch):
    def choose(path, name):
        make(f"top/{name}")
        write(f"home/{name}.rules", f"{name}\n")
        write(path, f"[core]\nexcludesFile = ~/{name}.rules\n")
        assert name not in agreed("top")

    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "0")
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", os.path.abspath("system"))
    choose("system", "first")
    monkeypatch.setenv("XDG_CONFIG_HOME", os.path.abspath("xdg"))
    choose("xdg/git/config", "second")
    choose("home/.gitconfig", "third")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.path.abspath("global"))
    choose("global", "fourth")
    choose("top/.git/config", "fifth")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", "core.excludesFile")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "~/first.rules")
    assert "first" not in agreed("top")


@pytest.mark.parametrize(
    ("config", "number"),
    [
        ("[core\n", errno.EINVAL),
        ('[core]\nexcludesFile = "a\n', errno.EINVAL),
        ("[include]\npath = .gitconfig\npath = .gitconfig\n", errno.ELOOP),
    ],
)
def test_broken_configuration_is_a_failure(config, number):
    write("home/.gitconfig", config)
    with pytest.raises(OSError, match=r"\.gitconfig") as failure:
        by_scan("top")
    assert failure.value.errno == number
