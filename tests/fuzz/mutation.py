import re
from random import Random

EDGES = [b"\0", b"\1", b"\x7f", b"\x80", b"\xff" * 4, b"\xff" * 9 + b"\1", b"\x80" * 10]
JSON_TOKEN = re.compile(rb'"[^"]*"|-?[\d.]+|null|\[[^][]*\]|\{[^{}]*\}')
JSON_EDGES = [
    b"0",
    b"1",
    b"-1",
    b"7",
    b"1e300",
    b"9" * 30,
    b"null",
    b"[]",
    b"{}",
    b'""',
    b'"\\u0000"',
]


def mutate(data: bytes, others: list[bytes], random: Random) -> bytes:
    for _ in range(random.choice([1, 1, 1, 2, 2, 4, 8])):
        start = random.randint(0, len(data))
        end = start + random.choice([0, 1, 1, 1, 2, 4, 16, len(data)])
        other = random.choice(others)
        at = random.randint(0, len(other))
        patches = [
            b"",
            random.randbytes(min(end - start, 16) or 1),
            random.choice(EDGES),
            other[at : at + random.choice([1, 3, 9, 40])],
            data[start:end][:8] * random.choice([2, 300]),
            bytes(byte ^ 1 << random.randrange(8) for byte in data[start : start + 1]),
        ]
        data = data[:start] + random.choice(patches) + data[end:]
    return data


def mutate_json(data: bytes, others: list[bytes], random: Random) -> bytes:
    """Mostly keeps it JSON, so as to get past the parser."""
    if not random.randrange(5):
        return mutate(data, others, random)
    for _ in range(random.choice([1, 1, 2])):
        if token := JSON_TOKEN.search(data, random.randrange(len(data))):
            patch = random.choice([*JSON_EDGES, *random.sample(JSON_TOKEN.findall(data), 1)])
            data = data[: token.start()] + patch + data[token.end() :]
    return data
