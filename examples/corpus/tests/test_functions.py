"""The functions are plain ones, so `pytest` in this folder needs no job and no cluster."""

from corpus import exact, groups, minhash, quality, selection
from corpus.groups import Vertex

TEXT = "the ferry " + " ".join(f"word{number}" for number in range(60))


def test_short_and_repetitive_texts_are_rejected():
    lines = "a1 too short", "a2 " + "buy now " * 30
    faults = [row["fault"] for line in lines for _, _, row in quality.check("", line)]
    assert faults == ["short", "repetitive"]


def test_copies_that_differ_in_case_and_punctuation_are_merged():
    [(key, first)] = quality.check("", f"a1 {TEXT}")
    [(same_key, second)] = quality.check("", f"a2 {TEXT.upper()}!")
    assert key == same_key
    merged = {"id": "a1", "language": "en", "text": TEXT, "copies": ["a2"]}
    assert list(exact.merge(key, iter([first, second]))) == [("a1", merged)]


def test_only_similar_candidates_are_linked():
    texts = {"a": TEXT, "b": f"{TEXT} reprinted", "c": " ".join(reversed(TEXT.split()))}
    candidates = ((id, minhash.signature_of(text)) for id, text in texts.items())
    assert dict(minhash.links((), candidates)) == {"a": Vertex("a", ["b"]), "b": Vertex("b", ["a"])}


def test_an_article_joins_the_least_group_that_it_is_offered():
    heard = [Vertex("c", ["b"]), Vertex("c", ["d"]), Vertex("a", []), Vertex("d", [])]
    assert list(groups.least("c", iter(heard))) == [("c", Vertex("a", ["b", "d"]))]


def test_a_duplicate_is_listed_with_its_copies():
    rows = selection.keep("b", [Vertex("a", ["a"])], iter([{"id": "b", "copies": ["c"]}]))
    assert [row for _, _, row in rows] == [{"id": "b", "kept": "a"}, {"id": "c", "kept": "a"}]
