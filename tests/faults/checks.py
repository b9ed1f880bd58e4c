"""What must hold after a trial. Each check yields what is wrong."""

import errno
import os
import stat

from .files import rights


def _contents(tree, path):
    return tree[path].contents if path in tree else None


class Checks:
    """`before` and `after` are the files around an undisturbed run, which gave `answer`."""

    def __init__(self, job, threads, before, after, answer):
        self.job, self.threads = job, threads
        self.before, self.after, self.answer = before, after, answer

    def __call__(self, fault, outcome, now):
        errors = {None, fault and fault.errno, self.job.may_raise}
        # So that no caller takes it for a call that can be made again.
        if fault and (fault.kind, fault.call) == ("EINTR", "close"):
            errors.add(errno.EIO)
        if outcome.error not in errors:
            yield f"another error was raised: {outcome.error}"
        if outcome.leaked:
            yield f"{outcome.leaked} descriptors are left open"
        if not outcome.killed and (extra := now.keys() - self.before.keys() - self.after.keys()):
            yield f"temporary files are left: {sorted(extra)}"
        yield from self._exposure(now)
        if outcome.killed or outcome.error:
            yield from self._loss(now)
            yield from self._stop(outcome, now)
        elif self.job.goes_on and any(isinstance(item, OSError) for item in outcome.answer):
            yield from self._loss(now)
            yield from self._items(outcome.answer, now)
        else:
            if outcome.answer != self.answer:
                yield "the answer is wrong, and no error was raised"
            yield from self._unfinished(self.before | self.after, now)

    def _unfinished(self, paths, now):
        for path in paths:
            found, wanted = now.get(path), self.after.get(path)
            if found != wanted:
                how = "existence"
                if found and wanted:
                    pairs = zip(found._fields, found, wanted, strict=True)
                    how = ", ".join(field for field, one, other in pairs if one != other)
                yield f"success was reported, but {path} is wrong in {how}"

    def _items(self, answer, now):
        for index, (item, wanted) in enumerate(zip(answer, self.answer, strict=True)):
            if not isinstance(item, OSError):
                if item != wanted:
                    yield f"item {index} is wrong, and is no error"
                yield from self._unfinished(self.job.targets[index : index + 1], now)

    def _loss(self, now):
        before, after, cut = self.before, self.after, set()
        kept = {entry.contents for entry in now.values()}
        wanted = {entry.contents for entry in after.values()}
        for path, old in before.items():
            found = _contents(now, path)
            if old == after.get(path) and old[:4] != now.get(path, ())[:4]:
                yield f"{path} was to be left alone"
            elif old.contents in wanted and old.contents not in kept:
                yield f"what {path} held is lost"
            elif found in (old.contents, _contents(after, path)):
                if found and now[path].ids not in (old.ids, after.get(path, old).ids):
                    yield f"{path} has lost its owner"
            elif found and path.startswith(self.job.in_place):
                cut.add(path.removesuffix(".twin"))
            elif found or old.contents not in wanted or (self.job.is_atomic and path in after):
                yield f"{path} has neither its old contents nor the new"
        # As in a loop, a file that is written in place may be cut short: one for each thread.
        if len(cut) > self.threads:
            yield f"several files are cut short: {sorted(cut)}"
        for path in after.keys() - before.keys() if self.job.is_atomic else ():
            if _contents(now, path) not in (None, after[path].contents):
                yield f"{path} is there in part"

    def _stop(self, outcome, now):
        targets = () if self.job.goes_on else self.job.targets
        if targets and outcome.done:
            yield from self._unfinished([targets[index] for index in outcome.done], now)
        if self.threads == 1:
            rest = iter(targets)
            next((path for path in rest if now.get(path) != self.after[path]), None)
            if begun := [path for path in rest if now.get(path) != self.before.get(path)]:
                yield f"items began after one that failed: {begun}"

    def _exposure(self, now):
        if not self.job.rights_from:
            return
        for path, entry in now.items():
            old = self.before.get(path)
            # A file that was there gives nothing away until it holds something new.
            if not stat.S_ISREG(entry.mode) or (old and entry.data in (old.data, b"")):
                continue
            below = os.path.dirname(path).partition("/")[2]
            source = os.path.join(self.job.rights_from, below, "0")
            if source not in self.before or (old and path.endswith(".twin")):
                continue
            if let_in := rights(now, path) - rights(self.before, source):
                yield f"{path} lets in {min(let_in)}, whom {source} keeps out"
            for which, bit in enumerate((stat.S_ISUID, stat.S_ISGID)):
                if entry.mode & bit and entry.ids[which] != self.before[source].ids[which]:
                    yield f"{path} is set-ID to another than {source} is"
