"""Whatever has happened before, a run with a cache gives what one with an empty cache does."""

import os
import shutil
from random import Random

import pytest

from tests.cache.jobs import files_in, result, write_manifest, write_pipeline
from tests.project import wait_for

EDITS = (
    *("add", "change", "change_in_disguise", "remove", "rename"),
    *("module", "argument", "side_input", "kill", "damage"),
)


class History:
    def __init__(self, project, seed):
        self.project, self.random, self.factor = project, Random(seed), 2
        write_pipeline(project)

    def text(self):
        """A long one is cut finer."""
        lines = self.random.choice((1, 3, 120))
        words = (self.random.choices(["a", "bb", "ccc", "sevens7"], k=3) for _ in range(lines))
        return "".join(f"{' '.join(line)}\n" for line in words)

    def some_input(self):
        return self.random.choice(sorted((self.project.folder / "in").iterdir()))

    def add(self):
        self.project.write(f"in/{self.random.randrange(1000)}.log", self.text())

    def change(self):
        self.some_input().write_text(self.text())

    def change_in_disguise(self):
        before = (path := self.some_input()).stat()
        path.write_text(path.read_text().swapcase())
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def remove(self):
        self.some_input().unlink()

    def rename(self):
        (path := self.some_input()).rename(path.with_name(f"{self.random.randrange(1000)}.moved"))

    def module(self):
        name, old, new = self.random.choice(
            [
                ("count", "1 /", "3 * 1 /"),
                ("scale", "total *", "total * 3 *"),
                ("lengths", ", 1", ", 1 + 1"),
            ]
        )
        path = self.project.folder / f"{name}.py"
        path.write_text(path.read_text().replace(old, new))

    def argument(self):
        self.factor += 1

    def side_input(self):
        self.project.write("offset.txt", str(self.random.randrange(1, 100)))

    def kill(self):
        self.add()
        write_manifest(self.project, self.factor)
        enough = len(self.project.notes("ran")) + 1
        run = self.project.run()
        wait_for(lambda: len(self.project.notes("ran")) >= enough)
        run.process.kill()
        wait_for(lambda: not self.project.processes())

    def damage(self):
        files = files_in(self.project.folder / "cache")
        for path in self.random.sample(files, min(3, len(files))):
            data = path.read_bytes()
            at = self.random.randrange(len(data) + 1)
            match self.random.choice(("remove", "cut", "flip")):
                case "remove":
                    path.unlink()
                case "cut":
                    path.write_bytes(data[:at])
                case "flip":
                    path.write_bytes(
                        data[:at] + bytes(b ^ 1 for b in data[at : at + 1]) + data[at + 1 :]
                    )

    def check(self):
        project = self.project
        write_manifest(project, self.factor)
        write_manifest(project, self.factor, "fresh", "empty", name="fresh")
        for name in "fresh", "fresh-more", "empty":
            shutil.rmtree(project.folder / name, ignore_errors=True)
        runs = project.run(), project.run("--sequential", job="fresh.yaml")
        for run in runs:
            run.ends()
        assert result(project) == result(project, "fresh")


@pytest.mark.parametrize("seed", range(int(os.environ.get("MRKUBE_HISTORIES", "2"))))
def test_a_cache_changes_no_byte(project, seed):
    history = History(project, seed)
    history.check()
    for edit in history.random.sample(EDITS, len(EDITS)):
        getattr(history, edit)()
        if history.random.random() < 0.3:
            history.damage()
        history.check()
