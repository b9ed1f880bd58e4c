import os

import batchdev
from tests.jobs.support import job, loop, write


def test_in_order_and_as_the_loop(backend):
    """A link that has just been removed must not lead the paths after it anywhere."""
    through = [f"link/{number}" for number in range(40)]
    paths = [*through[:20], "link", *through[20:], "real", "link", b"real/\xfe"]
    outcomes = []
    for name, run in [
        ("loop", lambda: loop(os.unlink, paths)),
        ("job", lambda: job(batchdev.unlink_many, paths)),
    ]:
        os.makedirs(f"{name}/real")
        os.chdir(name)
        os.symlink("real", "link")
        for path in [*through, b"real/\xfe"]:
            write(path)
        threads = set(os.listdir("/proc/self/task"))
        outcomes.append((run(), sorted(os.listdir("real"))))
        assert set(os.listdir("/proc/self/task")) <= threads
        os.chdir("..")
    assert outcomes[0] == outcomes[1]
