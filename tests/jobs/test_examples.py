"""Each example as it stands, against an answer that is worked out another way."""

import csv
import gzip
import json
import os
import sqlite3
import subprocess
import sys
from collections import Counter
from itertools import combinations
from pathlib import Path
from statistics import mean

import numpy
import pyarrow
import pyarrow.parquet
import pytest

import mrkube

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    subprocess.run([sys.executable, EXAMPLES / "make_data.py"], cwd=folder, check=True)
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def run(name, output=None):
    mrkube.run(EXAMPLES / f"{name}.yaml")
    return list(mrkube.read(f"out/{output or name}"))


def books():
    return {str(path): path.read_text() for path in sorted(Path("data/books").iterdir())}


def rows(*paths):
    texts = [(gzip.open if path.suffix == ".gz" else open)(path, "rt").read() for path in paths]
    return [json.loads(line) for text in texts for line in text.splitlines()]


def sql(query, **tables):
    database = sqlite3.connect(":memory:")
    for name, table in tables.items():
        database.execute(f"CREATE TABLE {name}({', '.join(table[0])})")
        marks = ", ".join(f":{column}" for column in table[0])
        database.executemany(f"INSERT INTO {name} VALUES ({marks})", table)
    return database.execute(query).fetchall()


def test_grep():
    found = subprocess.check_output(["grep", "-F", "lantern", *books()], text=True).splitlines()
    assert [f"{path}:{line}" for path, line in run("grep", "grep-lantern")] == found


def test_inverted_index():
    words = {path: set(text.split()) for path, text in books().items()}
    expected = {w: [path for path in words if w in words[path]] for w in set.union(*words.values())}
    assert dict(run("inverted-index")) == expected


def test_vertex_degree():
    ends = Counter(" ".join(path.read_text() for path in Path("data/edges").iterdir()).split())
    assert {vertex: int(degree) for vertex, degree in run("vertex-degree")} == ends


def test_reverse_links():
    pages = rows(Path("data/pages.jsonl"))
    targets = {link for page in pages for link in page["links"]}
    expected = {t: sorted(page["url"] for page in pages if t in page["links"]) for t in targets}
    assert dict(run("reverse-links")) == expected


def test_total_sort():
    assert [line for line, _ in run("total-sort")] == sorted("".join(books().values()).splitlines())


def test_sessions():
    query = """
        SELECT user, min(time), count(*), max(time) FROM (
            SELECT *, total(is_new) OVER (PARTITION BY user ORDER BY time) AS visit FROM (
                SELECT *, time - lag(time) OVER (PARTITION BY user ORDER BY time) > 1800 AS is_new
                FROM clicks
            )
        ) GROUP BY user, visit"""
    expected = sql(query, clicks=rows(*Path("data/logs").iterdir()))
    got = [(v["user"], v["start"], v["clicks"], v["end"]) for _, v in run("sessions")]
    assert sorted(got) == sorted(expected)


def test_join():
    query = """
        SELECT coalesce(country, 'unknown'), CAST(sum(cents) AS TEXT)
        FROM orders LEFT JOIN customers ON customer = CAST(id AS INTEGER) GROUP BY 1"""
    customers = list(csv.DictReader(Path("data/customers.csv").read_text().splitlines()))
    assert run("join") == sql(query, customers=customers, orders=rows(Path("data/orders.jsonl")))


def test_top_n():
    counts = Counter(" ".join(books().values()).split())
    assert run("top-n") == [(word, str(count)) for word, count in counts.most_common(10)]


def test_near_duplicates():
    articles = rows(Path("data/articles.jsonl"))
    words = [set(article["text"].split()) for article in articles]
    copies = {
        later
        for (_, a), (later, b) in combinations(enumerate(words), 2)
        if len(a & b) > 0.9 * len(a | b)
    }
    assert len(copies) == 15
    assert [row for _, row in run("near-duplicates")] == [
        a for a in articles if a["id"] not in copies
    ]


def test_each_file():
    assert run("each-file") == [(path, str(text.count("\n"))) for path, text in books().items()]


def test_streaming():
    text = "".join(books().values())
    counts = Counter(word for word in text.split() if len(word) >= 5)
    ranked = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    assert run("streaming") == [(word, str(count)) for word, count in ranked]
    counters = json.loads(Path("out/streaming/_SUCCESS").read_text())["counters"]
    assert counters["books.lines"] == text.count("\n")


def test_keywords():
    shares = {
        path: {word: count / len(text.split()) for word, count in Counter(text.split()).items()}
        for path, text in books().items()
    }
    expected = [
        (path, word)
        for path, own in shares.items()
        for word, share in own.items()
        if share > 2 * mean(book[word] for book in shares.values() if word in book)
    ]
    assert expected and run("keywords") == expected


def test_embeddings_are_float32_and_near_for_like_meanings(project):
    if not (model := os.environ.get("MRKUBE_MODEL")):
        pytest.skip("MRKUBE_MODEL does not name a copy of the model that the example names")
    (project.folder / "models").mkdir()
    (project.folder / "models/minilm").symlink_to(model)
    texts = [
        "A dog runs in the park.",
        "Interest rates rose.",
        "A puppy plays outside on the grass.",
    ]
    articles = (json.dumps({"id": id, "text": text}) for id, text in enumerate(texts))
    project.write("data/articles.jsonl", "\n".join(articles))
    project.run("--workers", 1, "-o", "out", job=EXAMPLES / "embed.yaml").ends()
    table = pyarrow.parquet.read_table(project.out)
    assert table["text"].to_pylist() == texts
    assert table["vector"].type == pyarrow.list_(pyarrow.float32(), 384)
    dog, rates, puppy = numpy.array(table["vector"].to_pylist())
    assert (dog @ dog, dog @ puppy > 0.3, dog @ rates < 0.1) == (pytest.approx(1), True, True)


def edges():
    texts = (path.read_text() for path in Path("data/edges").iterdir())
    return [tuple(map(int, line.split())) for text in texts for line in text.splitlines()]


def test_pagerank_solves_its_equation():
    links = numpy.zeros((99, 99))
    for source, target in edges():
        links[target, source] += 1
    expected = numpy.linalg.solve(numpy.eye(99) - 0.85 * links / links.sum(0), [0.15 / 99] * 99)
    assert [float(rank) for _, rank in run("pagerank")] == pytest.approx(expected, abs=1e-8)


def test_components_follow_a_long_chain(project):
    project.write("chain.txt", "".join(f"{n + 1} {n}\n" for n in [*range(12), 20]))
    project.run("chain.txt", "-o", "out", job=EXAMPLES / "components.yaml").ends()
    assert project.lines() == [*(f"{n}\t0" for n in range(13)), "20\t20", "21\t20"]


def test_the_graph_examples_agree_with_networkx_on_a_real_graph(project, reference):
    folder = reference / "wiki-vote"
    for name in "components", "pagerank":
        project.run(folder / "edges.txt.gz", "-o", name, job=EXAMPLES / f"{name}.yaml").ends()
    expected = [line.split("\t") for line in (folder / "expected.tsv").read_text().splitlines()]
    assert project.lines("components") == [f"{vertex}\t{least}" for vertex, least, _ in expected]
    ranks = [float(line.split("\t")[1]) for line in project.lines("pagerank")]
    assert ranks == pytest.approx([float(rank) for *_, rank in expected], abs=1e-8, rel=0)
