import io
from itertools import pairwise

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from mrkube.formats import lines, places, reading
from mrkube.formats.records import MAX_RECORD, BadRecord, Unreadable
from mrkube.formats.whole import read_file
from mrkube.model import JobError, Reason
from mrkube.model.job import Input, Piece
from mrkube.plan.cutting import Cutting
from mrkube.storage import files_at
from tests.formats import files


def read(data, cuts=(), reader=lines.read_lines, **input):
    records = []
    for start, end in pairwise([0, *sorted(cuts), len(data)]):
        piece = Piece(0, "f", "f", len(data), "", start, end)
        for block in reader(io.BytesIO(data), piece, Input(**input)):
            records += [block] if isinstance(block, BadRecord) else block.records
    return records


@settings(max_examples=400)
@given(
    st.lists(st.text("aé😀 \r\x0b\u2028\ufeff", max_size=6).map(lambda s: f"<{s}>" if s else s)),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([1, 2, 5, 1 << 16]),
    st.data(),
)
def test_every_line_is_read_once_wherever_the_cuts_fall(expected, end, bom, last_end, block, data):
    text = "".join(line + end for line in expected)
    if not last_end and expected and expected[-1]:
        text = text.removesuffix(end)
    assume("\n" in text.removesuffix("\r\n") or "\r" not in text.removesuffix("\r\n"))
    content = text.encode("utf-8-sig" if bom else "utf-8")
    cuts = data.draw(st.sets(st.integers(1, len(content) - 1)) if len(content) > 1 else st.just(()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", block)
        assert read(content, cuts) == expected
        if expected:
            assert read(content, cuts, encoding="bytes") == [line.encode() for line in expected]


@pytest.mark.parametrize(
    ("saved_as", "encoding"),
    [("utf-16", "utf-16"), ("utf-16-be", "UTF-16BE"), ("cp1252", "cp1252"), ("utf-8", "utf-8-sig")],
)
def test_other_encodings(saved_as, encoding):
    assert read("café\r\n€\r\n".encode(saved_as), encoding=encoding) == ["café", "€"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "cp037", "iso2022_jp", "utf-7"])
def test_a_file_is_not_cut_where_a_byte_cannot_tell_a_line_end(encoding):
    assert not Cutting(Input(encoding=encoding)).is_possible("f")


def test_bad_bytes_spoil_their_own_line_only():
    first, bad, third, cut_short = read(b"one\ncaf\xe9 noir\nthree\n\xe2\x82")
    assert (first, third, bad.number, cut_short.number) == ("one", "three", 2, 4)
    assert "e9 after 'caf'" in bad.problem and "input.encoding" in bad.problem


def test_an_error_handler_lets_bad_bytes_through():
    assert read(b"caf\xe9\n", encoding_errors="replace") == ["caf\ufffd"]
    assert read(b"\xff\xfe\n", encoding_errors="surrogateescape") == ["\udcff\udcfe"]


@pytest.mark.parametrize("format", ["lines", "csv", "file"])
@pytest.mark.parametrize(
    ("saved_as", "read_as", "advice"),
    [
        ("utf-16", "utf-8", "utf-16"),
        ("utf-16", "latin-1", "utf-16"),
        ("utf-16-le", "utf-8", "utf-16-le"),
        ("utf-16-be", "utf-8", "utf-16-be"),
        ("utf-32", "utf-8", "utf-32"),
        ("utf-32", "utf-16", "utf-32"),
        ("utf-32-be", "utf-8", "utf-32-be"),
        ("utf-8-sig", "cp1252", "utf-8"),
    ],
)
def test_a_file_that_shows_another_encoding_is_named(tmp_path, format, saved_as, read_as, advice):
    (path := tmp_path / "f").write_text("hello\n", encoding=saved_as)
    with pytest.raises(JobError, match=rf"set input\.encoding to {advice}$"):
        files.read(path, format=format, encoding=read_as)


def test_a_line_without_end_is_refused_at_the_limit():
    class Endless(io.RawIOBase):
        given = 0

        def read(self, size):
            self.given += size
            return b"x" * size

    file = Endless()
    with pytest.raises(Unreadable, match="longer than the limit of 64 MiB"):
        list(lines.read_lines(file, Piece(0, "f", "f", 10**10, "", 0, 10**10), Input()))
    assert file.given < 1.1 * MAX_RECORD


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", ""])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "bytes", "for a program"])
def test_the_limit_of_a_line_is_exact_and_counts_bytes(tmp_path, monkeypatch, encoding, end):
    monkeypatch.setattr(lines, "MAX_RECORD", 1000)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 64)

    def take(line):
        text = f"short{end}" * bool(end) + line + end
        (path := tmp_path / "f").write_bytes(text.encode(encoding if "16" in encoding else "utf-8"))
        if encoding == "for a program":
            return files.fed(path).splitlines()[-1].decode()
        *_, last = files.read(path, encoding=encoding).values()
        return last.decode() if encoding == "bytes" else last

    assert take("😀" * 250) == "😀" * 250
    with pytest.raises(JobError, match=f"line {1 + bool(end)}: the record is longer than"):
        take("😀" * 250 + "x")


@pytest.mark.parametrize("split_size", [None, 1, 7])
@pytest.mark.parametrize("block", [4, 1 << 16])
@pytest.mark.parametrize("end", ["", "\r", "\r\n"])
def test_crs_end_the_lines_of_a_file_without_lfs(tmp_path, monkeypatch, split_size, block, end):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block)
    (path := tmp_path / "f").write_bytes(f'\ufeff1\r\r"é"\r[3]{end}'.encode())
    assert list(files.read(path, split_size).values()) == ["1", "", '"é"', "[3]"]
    assert files.fed(path, split_size) == '1\n\n"é"\n[3]\n'.encode()
    assert list(files.read(path, split_size, format="jsonl").values()) == [1, "é", [3]]
    path.write_bytes(f"a\rb{end}".encode("utf-16"))
    assert files.read(path, split_size, encoding="utf-16") == {"line 1": "a", "line 2": "b"}


@pytest.mark.parametrize("split_size", [None, 1])
@pytest.mark.parametrize("text", ["1%\r2%\rdone\n", "1%\r2%\r\ndone\r\n", "a\n1%\r2%"])
def test_a_lone_cr_is_data_where_lfs_end_the_lines(tmp_path, text, split_size):
    (path := tmp_path / "f").write_bytes(text.encode())
    expected = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    assert list(files.read(path, split_size).values()) == expected


@pytest.mark.parametrize("split_size", [None, 500])
def test_a_file_of_crs_may_be_longer_than_a_line_may(tmp_path, monkeypatch, split_size):
    monkeypatch.setattr(lines, "MAX_RECORD", 1000)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 64)
    (path := tmp_path / "f").write_bytes(b"line\r" * 1000)
    assert files.fed(path, split_size) == b"line\n" * 1000
    path.write_bytes(b"line\r" * 1000 + b"one\ntwo\n")
    with pytest.raises(JobError, match="line 1001: its line ends are CRs up to here"):
        files.fed(path, split_size)


def test_a_whole_file_keeps_its_line_ends_but_not_its_bom():
    assert read(b"\xef\xbb\xbfa\r\nb", reader=read_file) == ["a\r\nb"]
    assert read(b"", reader=read_file) == [""]
    assert read(b"\xef\xbb\xbf\xff", reader=read_file, encoding="bytes") == [b"\xef\xbb\xbf\xff"]


def piece_of(path, start=0):
    (file,) = files_at(str(path)).find(str(path), "/")
    return Piece(0, path.name, file.location, file.size, file.stamp, start, file.size)


def test_a_position_is_the_files_own_line_number_wherever_the_piece_starts(tmp_path):
    (path := tmp_path / "f").write_text("".join(f"line {n}\n" for n in range(1, 5)))
    for start in range(22):
        piece = piece_of(path, start)
        (block,) = reading.Reader((), tmp_path, int).records(piece, Input())
        assert [places.position(piece, Input(), 1)] == block.records[:1]


def test_a_file_that_changes_while_it_is_read_is_named(tmp_path):
    (path := tmp_path / "log.txt").write_text("a\n")
    blocks = reading.Reader((), tmp_path, int).records(piece_of(path), Input())
    next(blocks)
    path.write_text("b\nc\n")
    with pytest.raises(JobError, match=r"log\.txt changed") as caught:
        list(blocks)
    assert caught.value.reason is Reason.INPUT_CHANGED
