"""Each way of docs/installing.md, into a new environment outside the checkout.

They take minutes and need a package index, so they run only for `make test-install`. What is
installed is the last commit.
"""

import os
import shlex
import shutil
from collections import Counter
from functools import cache, partial
from zipfile import ZipFile

import pytest

from tests.manual.pages import PROJECT, blocks, shell
from tests.manual.test_running import MRJOB

PYTHON = os.environ.get("MRKUBE_INSTALL_PYTHON")
COMMANDS = {
    block.marks["install"]: block.text
    for block in blocks(PROJECT / "docs/installing.md")
    if "install" in block.marks
}
TEXT = "to be or not to be\nthat is the question, naïvely\n"
CALLS = """\
import mrkube

mrkube.count("lines", 2)
reveal_type(mrkube.counters())
mrkube.count(2)
"""

pytestmark = [
    pytest.mark.skipif(not PYTHON, reason="`make test-install` runs these"),
    pytest.mark.timeout(900),
]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    shell(f"git clone {shlex.quote(str(PROJECT))} .", folder)
    return folder


@pytest.fixture(scope="module")
def installed(clone, tmp_path_factory):
    """Gives a shell in which one way's environment is active."""

    @cache
    def install(way):
        if way in ("wheel", "sdist"):
            install("build")
        home = tmp_path_factory.mktemp(way)
        shell(f"{PYTHON} -m venv {shlex.quote(str(home))}", PROJECT)
        inside = partial(shell, programs=home / "bin", PYTHONPATH="")
        inside(COMMANDS[way], clone, REPOSITORY=clone.as_uri())
        return inside

    return install


@pytest.mark.parametrize("way", ["wheel", "sdist", "git"])
def test_the_word_count_runs(way, installed, tmp_path):
    inside = installed(way)
    shutil.copy(PROJECT / "examples/wordcount.yaml", tmp_path)
    (tmp_path / "text").write_text(TEXT)
    printed = inside("mrkube run wordcount.yaml text -o out && mrkube cat out", tmp_path)
    counts = sorted(Counter(TEXT.split()).items())
    assert printed.splitlines() == [f"{word}\t{count}" for word, count in counts]
    where = inside("python -c 'import mrkube_operator, mrkube; print(mrkube)'", tmp_path)
    assert "site-packages" in where


def test_the_wheel_holds_all_of_the_source(installed, clone):
    """`build` makes it from the sdist, which must then hold all too."""
    installed("build")
    [wheel] = clone.glob("dist/*.whl")
    source = shell("git ls-files operator runtime", clone).splitlines()
    expected = {name.partition("/")[2] for name in source if not name.endswith(".pyx")}
    with ZipFile(wheel) as archive:
        assert expected - set(archive.namelist()) == set()


def test_mypy_checks_a_users_calls(installed, tmp_path):
    (tmp_path / "calls.py").write_text(CALLS)
    said = installed("wheel")("pip install -q mypy; mypy --strict calls.py || true", tmp_path)
    assert "dict[str, int | float]" in said.replace("builtins.", "")
    assert 'calls.py:5: error: Argument 1 to "count" has incompatible type "int"' in said
    assert "Found 1 error" in said


def test_an_mrjob_runs_with_the_extra(installed, clone, tmp_path):
    inside = installed("wheel")
    inside('pip install "$(ls dist/*.whl)[mrjob]"', clone)
    for name, text in {"job.py": MRJOB, "text": "to be or to\n", "stop": "or"}.items():
        (tmp_path / name).write_text(text)
    run = "mrkube run job.py text -o out -- --stop-words-file stop && mrkube cat out"
    assert inside(run, tmp_path) == '"be"\t1\n"to"\t2\n'


def test_the_tests_that_need_no_processes_pass_on_this_python(installed, clone):
    inside = installed("wheel")
    libraries = "datasets duckdb hypothesis 'moto[server]' pandas polars pytest pytest-timeout"
    inside(f'pip install "$(ls dist/*.whl)[operator,parquet]" {libraries}', clone)
    inside("python -c 'import mrkube_operator.__main__'", clone)
    said = inside("pytest -q tests/kernel tests/formats tests/plan tests/manifest", clone)
    assert " passed" in said
