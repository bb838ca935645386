"""The pages whose commands run on this machine, followed as in a clone."""

import json
import shutil
from collections import Counter

import pytest

from tests.manual.pages import PAGES, PROJECT, blocks, follow

SHOW_ALL_OUTPUT = [
    "batches.md",
    "cache.md",
    "commands.md",
    "pipelines.md",
    "streaming.md",
    "trying.md",
]
MAPPER = "#!/usr/bin/env python3\nimport sys\nprint(*sys.stdin.read().split(), sep='\\n')\n"
REDUCER = """#!/usr/bin/env python3
import itertools, sys
for word, same in itertools.groupby(sys.stdin.read().split()):
    print(word, len(list(same)))
"""
MRJOB = """
from mrjob.job import MRJob

class Count(MRJob):
    def configure_args(self):
        super().configure_args()
        self.add_file_arg("--stop-words-file")

    def mapper(self, _, line):
        stop = open(self.options.stop_words_file).read().split()
        yield from ((word, 1) for word in line.split() if word not in stop)

    def reducer(self, word, counts):
        yield word, sum(counts)

if __name__ == "__main__":
    Count.run()
"""


@pytest.fixture
def clone(tmp_path):
    for name in "docs", "examples":
        shutil.copytree(PROJECT / name, tmp_path / name)
    for name in "README.md", "LICENSE":
        shutil.copy(PROJECT / name, tmp_path)
    return tmp_path


def test_no_page_with_commands_to_run_is_left_out():
    marked = {page.name for page in PAGES for block in blocks(page) if "run" in block.marks}
    assert marked == {"README.md", "hadoop.md", "jobs.md", *SHOW_ALL_OUTPUT}


def test_the_readme(clone):
    lines = follow("README.md", "run", clone).splitlines()
    words = Counter(((clone / "README.md").read_text() + (clone / "LICENSE").read_text()).split())
    assert lines[-1] == "{}\t{}".format(*words.most_common(1)[0])


def test_writing_jobs(clone):
    sessions = follow("docs/jobs.md", "run", clone).splitlines()
    assert sessions and all(json.loads(session)["clicks"] for session in sessions)


@pytest.mark.parametrize("page", SHOW_ALL_OUTPUT)
def test_a_page_that_shows_all_of_its_output(page, clone):
    assert follow(f"docs/{page}", "run", clone)


def test_moving_from_hadoop(project):
    theirs = {"map.py": MAPPER, "reduce.py": REDUCER, "job.py": MRJOB, "stop.txt": "or"}
    for name, text in (theirs | {"logs/2026-01.txt": "to be or to\n"}).items():
        project.write(name, text)
    follow("docs/hadoop.md", "run", project.folder)

    def lines(output):
        return sorted(project.start("cat", output).ends().stdout.splitlines())

    assert lines("out") == ["be 1", "or 1", "to 2"]
    assert lines("counts") == ['"be"\t1', '"to"\t2']
