"""The applications of Berkeley's CS 162 MapReduce homework. Numbers are eight bytes, big-endian."""

from itertools import groupby


def partition(key, partitions):
    state = 0
    for byte in key:
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return (state & 0x7FFFFFFF) % partitions


def total(key, counts):
    yield key, sum(counts).to_bytes(8)


def wc_map(path, text):
    for is_letter, run in groupby(text, str.isalpha):
        if is_letter:
            yield "".join(run).lower().encode(), 1


def degree_map(path, text):
    for line in text.splitlines():
        for vertex in line.split()[:2]:
            yield int(vertex).to_bytes(8), 1


def grep_map(path, text, *, term):
    for number, line in enumerate(text.split("\n"), 1):
        if term in line:
            yield path.encode(), number.to_bytes(8) + line.removesuffix("\r").encode()


def grep_reduce(path, matches):
    yield path, b"".join(len(match).to_bytes(4) + match for match in matches)
