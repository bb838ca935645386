"""The applications of MIT's 6.824 MapReduce lab. A record is a whole file."""

from itertools import groupby


def words(text):
    return ("".join(run) for is_letter, run in groupby(text, str.isalpha) if is_letter)


def wc_map(path, text):
    for word in words(text):
        yield word, 1


def wc_reduce(word, counts):
    yield word, sum(counts)


def indexer_map(path, text):
    for word in set(words(text)):
        yield word, path.rpartition("/")[2]


def indexer_reduce(word, names):
    names = sorted(names)
    yield word, f"{len(names)} {','.join(names)}"


def nocrash_map(path, text):
    name = path.rpartition("/")[2]
    yield "a", name
    yield "b", str(len(name))
    yield "c", str(len(text.encode()))
    yield "d", "xyzzy"


def nocrash_reduce(key, values):
    yield key, " ".join(sorted(values))
