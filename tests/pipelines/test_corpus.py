"""The example project, as its user would run it."""

import shutil
import subprocess
import sys

import pytest

from tests.corpus import CHAIN, CORPUS, planted_chain
from tests.pipelines.jobs import pairs


@pytest.fixture
def project(project):
    shutil.copytree(CORPUS, project.folder, ignore=lambda *_: ["out"], dirs_exist_ok=True)
    return project


def rows(project, name):
    return [row for _, row in pairs(project, f"out/{name}")]


def test_its_own_tests_pass_and_its_manifest_is_short(project):
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project.folder, check=True)
    assert (CORPUS / "corpus.yaml").read_text().count("\n") < 40


def test_its_sample(project):
    assert "warning" not in project.run(job="corpus.yaml").ends().stderr
    kept = {row["id"]: row["language"] for row in rows(project, "kept")}
    assert kept == {"a1": "en", "a4": "de", "a5": "fr", "a8": "en"}
    assert len([*project.folder.glob("out/kept/language=*/*.parquet")]) == 3
    assert [row["fault"] for row in rows(project, "rejected")] == ["short", "repetitive"]
    assert rows(project, "duplicates") == [{"id": "a2", "kept": "a1"}, {"id": "a3", "kept": "a1"}]


def test_it_finds_the_known_pairs_and_no_other_and_merges_a_chain(project, reference):
    project.write("chain.txt", planted_chain())
    project.run(reference / "articles/articles.txt.gz", "chain.txt", job="corpus.yaml").ends()
    known = (reference / "articles/duplicates.txt").read_text().splitlines()
    expected = [*map(str.split, known), *([CHAIN[0], id] for id in CHAIN[1:])]
    found = [row.values() for row in rows(project, "duplicates")]
    assert sorted(map(sorted, found)) == sorted(map(sorted, expected))
    assert len(rows(project, "kept")) == 2500 - 20 + 1
