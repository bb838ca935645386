"""However a file is cut, its pieces together give what the whole file does."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
from random import Random

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from mrkube.formats import compression, csv_cuts, places, reading, unpacked
from mrkube.formats.pairs import framing
from mrkube.kernel import Gauge, PairWriter
from mrkube.model import JobError
from mrkube.model.job import Input, Piece
from mrkube.model.splits import cut
from tests.formats.files import complaint, pieces, read


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cuts")


def outcome(path, **settings):
    """A file that is refused has no records to compare."""
    try:
        return {
            at: getattr(record, "problem", record) for at, record in read(path, **settings).items()
        }
    except JobError:
        return None


def as_csv(rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows(rows)
    return text.getvalue().encode()


FIELDS = st.text(st.sampled_from('ab,"\n é'), max_size=5)
ROWS = st.lists(st.tuples(FIELDS, FIELDS), max_size=30)


def expect_same_when_cut(path, size, **settings):
    whole = outcome(path, format="csv", **settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_cuts, "_LOOKS_BACK", (5, 20))
        patch.setattr(csv_cuts, "_reached", Forgetful() if size % 2 else {})
        assert outcome(path, split_size=size, format="csv", **settings) == whole


class Forgetful(dict):
    """As if each piece were read by another process."""

    def __setitem__(self, key, value):
        pass


@given(ROWS, st.integers(1, 40), st.sampled_from(["\n", "\r\n"]), st.booleans(), st.booleans())
def test_csv_is_cut_between_rows_even_if_quotes_hold_line_breaks(
    folder, rows, size, ending, quotes_all, has_header
):
    quoting = csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL
    rows = [("x", "y")] * has_header + rows
    text = as_csv(rows, lineterminator=ending, quoting=quoting)
    (path := folder / "a.csv").write_bytes(codecs.BOM_UTF8 * (size > 20) + text)
    expect_same_when_cut(path, size, delimiter=",", columns=() if has_header else ("x", "y"))


@given(st.text(st.sampled_from('ab,,"\n\n '), max_size=60), st.integers(1, 20), st.booleans())
def test_csv_that_nobody_meant_is_read_or_refused_as_a_whole_one_is(
    folder, text, size, skips_initial_space
):
    (path := folder / "b.csv").write_text(
        '"A title\n' + ("x, y\n" if skips_initial_space else "x,y\n") + text
    )
    expect_same_when_cut(path, size, skip_lines=1)


def test_quoted_lines_that_look_just_like_rows_are_not_taken_for_rows(tmp_path):
    inner = "".join(f"{n},inner\n" for n in range(20_000))
    rows = [("id", "text"), ("first", "one\ntwo"), ("big", inner), ("last", "\n")]
    (path := tmp_path / "a.csv").write_bytes(as_csv(rows))
    found = read(path, split_size=70_000, format="csv")
    assert list(found) == ["line 2", "line 4", "line 20005"]
    assert [tuple(row.values()) for row in found.values()] == rows[1:]


def test_a_later_piece_trusts_the_quotes_that_an_earlier_row_has_shown_to_be_meant(tmp_path):
    filler = b"".join(b"%d,plain,x\n" % n for n in range(100))
    doubtful = b'7,"open,a\n8,shut",b\n'
    (path := tmp_path / "a.csv").write_bytes(b"id,title,kind\n" + filler + doubtful)
    assert complaint(path, split_size=500, format="csv").startswith("line 102: quotes join")
    path.write_bytes(b'id,title,kind\n0,"two\nlines",x\n' + filler + doubtful)
    assert read(path, split_size=500, format="csv") == read(path, format="csv")


def test_each_piece_names_the_headers_own_line(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b"a,a\n" + b"1,2\n" * 100)
    last = pieces(path, input := Input("csv"), split_size=100)[-1]
    with pytest.raises(JobError, match="line 1: the header has the name"):
        list(reading.Reader((), tmp_path).records(last, input))


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
@pytest.mark.parametrize("format", ["lines", "csv"])
def test_a_compressed_file_is_cut_and_a_process_unpacks_it_once(
    tmp_path, monkeypatch, module, format
):
    monkeypatch.setattr(unpacked, "_BLOCK_BYTES", 1000)
    random = Random(0)
    rows = [("n", "text"), *((n, "a\n" * random.randrange(4)) for n in range(5000))]
    text = as_csv(rows, lineterminator="\n")
    path = tmp_path / f"a.{ {gzip: 'gz', bz2: 'bz2', lzma: 'xz'}[module] }"
    path.write_bytes(module.compress(text[:9000]) + module.compress(text[9000:]))
    whole = read(path, format=format)
    assert read(path, split_size=500, format=format) == whole
    found, opened = pieces(path, input := Input(format), 500), []
    assert len(found) > 5
    monkeypatch.undo()
    original = compression.open_as
    monkeypatch.setattr(compression, "open_as", lambda *a: opened.append(a) or original(*a))

    def records(piece):
        blocks = reading.Reader([piece], tmp_path).records(piece, input)
        return [record for block in blocks for record in block.records]

    in_order = list(map(records, found))
    assert len(opened) == 1 and all(in_order[: len(found) * 3 // 4])
    assert list(map(records, reversed(found))) == in_order[::-1]


@pytest.mark.parametrize("expansion", [100, 5000])
def test_a_wrong_guess_of_what_a_file_unpacks_to_loses_nothing(tmp_path, expansion):
    lines = [str(n) for n in range(3000)]
    (path := tmp_path / "a.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    found = [replace(piece, expansion=expansion) for piece in pieces(path, Input(), 1000)]
    blocks = (b for p in found for b in reading.Reader([p], tmp_path).records(p, Input()))
    assert [line for block in blocks for line in block.records] == lines


def test_a_truncated_file_is_refused_although_it_is_cut(tmp_path):
    (path := tmp_path / "a.gz").write_bytes(
        gzip.compress(Random(0).randbytes(9000).hex("\n", 9).encode())[:-9]
    )
    assert "it is damaged" in complaint(path, split_size=1000)


@pytest.mark.parametrize("group", [7, 300, 5000])
def test_parquet_is_cut_within_its_row_groups(tmp_path, group):
    table = pyarrow.table({"n": range(1000)})
    pyarrow.parquet.write_table(table, path := tmp_path / "a.parquet", row_group_size=group)
    size = path.stat().st_size // 8 + 1
    assert read(path, size, format="parquet") == {f"row {n + 1}": {"n": n} for n in range(1000)}
    reader, input = reading.Reader((), tmp_path), Input("parquet")
    for piece in pieces(path, input, size):
        assert 110 < sum(len(block.records) for block in reader.records(piece, input)) < 140


@given(st.lists(st.integers(1, 20), min_size=1, max_size=5), st.integers(1, 40))
def test_a_steps_result_is_cut_wherever_a_pair_ends(folder, blocks, count):
    pairs = [(n, "x" * (n % 7)) for n in range(sum(blocks))]
    with (path := folder / "part").open("wb") as file, framing(file.write) as take:
        writer, waiting = PairWriter(Gauge(), take), iter(pairs)
        for size in blocks:
            writer.extend(next(waiting) for _ in range(size))
            writer.flush()
    size, input = path.stat().st_size, Input("pairs", compression="none")
    places._records_before.cache_clear()
    found = {
        places.position(piece, input, number): pair
        for piece in cut(Piece(None, "part", str(path), size, "", 0, size), count)
        for block in reading.Reader((), folder).records(piece, input)
        for number, pair in enumerate(block.records, block.first)
    }
    assert found == {f"pair {n}": pair for n, pair in enumerate(pairs, 1)}
