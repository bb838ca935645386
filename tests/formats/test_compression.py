import bz2
import gzip
import lzma
from random import Random

import pytest

from mrkube.formats import reading, whole
from mrkube.formats.compression import zstd
from mrkube.model import JobError, Reason
from mrkube.model.job import Input, Piece
from tests.formats.files import read

CODECS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
}
every_codec = pytest.mark.parametrize(("suffix", "compress"), CODECS.items(), ids=CODECS)


@every_codec
def test_all_members_are_read_whatever_the_suffixs_case(tmp_path, suffix, compress):
    long = Random(1).randbytes(200_000).hex()
    members = [b"one\ntw", b"", f"o\n{long}\n".encode(), b"four"]
    (path := tmp_path / f"a b%20[1]{suffix.upper()}").write_bytes(b"".join(map(compress, members)))
    assert list(read(path, split_size=10).values()) == ["one", "two", long, "four"]
    assert read(path, format="stream") == read(path, format="file", encoding="bytes")
    assert read(path, format="stream", compression="none") == {"": path.read_bytes()}
    assert read(path, format="path") == {"": str(path)}


@every_codec
def test_an_empty_file_has_no_records(tmp_path, suffix, compress):
    (path := tmp_path / f"f{suffix}").touch()
    assert read(path) == read(path, format="csv") == {}
    path.write_bytes(compress(b""))
    assert read(path) == {}


@every_codec
def test_no_truncation_or_damage_loses_lines_in_silence(tmp_path, suffix, compress):
    first = compress(b"one\n")
    data, path = first + compress(b"two\n"), tmp_path / f"f{suffix}"
    for size in set(range(1, len(data))) - {len(first)}:
        path.write_bytes(data[:size])
        with pytest.raises(JobError, match="it is damaged") as caught:
            read(path)
        assert caught.value.reason is Reason.BAD_RECORD
    for at in range(len(data)):
        path.write_bytes(data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :])
        try:
            lines = list(read(path, encoding="bytes").values())
        except JobError:
            continue
        assert lines == [b"one", b"two"]  # as when only the time in a header was hit


@every_codec
@pytest.mark.parametrize("format", ["lines", "csv", "file"])
def test_a_bomb_is_refused(tmp_path, monkeypatch, suffix, compress, format):
    monkeypatch.setattr(whole, "MAX_FILE", 32 << 20)
    (path := tmp_path / f"f{suffix}").write_bytes(compress(b"x" * (1 << 20)) * 10_000)
    with pytest.raises(JobError, match="than the limit of"):
        read(path, format=format)


def test_gzip_under_another_name_is_named(tmp_path):
    (path := tmp_path / "f.txt").write_bytes(gzip.compress(b"a\n"))
    with pytest.raises(JobError, match="starts as gzip does"):
        read(path)


def test_a_program_is_not_fed_a_file_that_only_hadoop_unpacks(tmp_path):
    (path := tmp_path / "part-00000.snappy").write_bytes(b"\0\0\0\5\n")
    piece = Piece(0, path.name, str(path), 5, "", 0, 5)
    reader = reading.Reader((), tmp_path, int)
    with pytest.raises(JobError, match=r"part-00000\.snappy: only Hadoop unpacks"):
        list(reader.raw_blocks(piece, Input()))
    assert b"".join(reader.raw_blocks(piece, Input(compression="none"))) == path.read_bytes()
