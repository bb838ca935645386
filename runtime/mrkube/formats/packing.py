"""What a file's name and its input's settings say about how the file is packed."""

from functools import lru_cache

from mrkube.model.job import CODECS, Input

CODEC_OF_SUFFIX = {suffix: codec for codec, suffixes in CODECS.items() for suffix in suffixes}
# These codecs are refused by their suffixes, since some have no signature to know them by.
# No library reads them from a stream in one call.
_UNREAD_CODECS = {
    ".br": "Brotli",
    ".lzo": "LZO",
    ".lzo_deflate": "LZO",
    ".snappy": "Snappy",
    ".sz": "Snappy",
}
_TAR_SUFFIXES = (".tar", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst")


@lru_cache(maxsize=1)  # It is asked for four times for each file.
def suffix_of(path: str) -> str:
    _, dot, ending = path.rpartition(".")
    return dot + ending.lower()


def content_suffix(path: str) -> str:
    """The suffix before a codec's, if there is one: `.tsv` for both `a.tsv` and `a.tsv.gz`."""
    suffix = suffix_of(path)
    return suffix_of(path[: -len(suffix)]) if suffix in CODEC_OF_SUFFIX else suffix


def codec_of(input: Input, path: str) -> str | None:
    if input.compression == "none" or input.format in ("path", "parquet"):
        return None
    return codec_of_suffix(path) if input.compression == "auto" else input.compression


def codec_of_suffix(path: str) -> str | None:
    return CODEC_OF_SUFFIX.get(suffix_of(path))


def unread_codec_of(input: Input, path: str) -> str | None:
    return None if input.compression == "none" else _UNREAD_CODECS.get(suffix_of(path))


def archive_of(input: Input, path: str) -> str | None:
    """`zip` or `tar`, if the file's members are to be read in its place."""
    if input.compression == "none" or input.format in ("path", "stream"):
        return None
    if suffix_of(path) == ".zip":
        return "zip"
    return "tar" if content_suffix(path) in _TAR_SUFFIXES else None
