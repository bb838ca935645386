"""The user functions that every Python engine runs. A mapper gets a path and a line."""

import json

SESSION_GAP = 1800


def wordcount_map(path, line):
    for word in line.split():
        yield word, 1


def wordcount_reduce(word, counts):
    yield word, sum(counts)


def sort_map(path, line):
    key, _, payload = line.partition("\t")
    yield key, payload


def sort_reduce(key, payloads):
    for payload in payloads:
        yield key, payload


def sessions_map(path, line):
    event = json.loads(line)
    yield event["user"], (event["ts"], event["url"])


def sessions_reduce(user, events):
    count, last = 0, None
    for moment, _url in sorted(events):
        if last is None or moment - last > SESSION_GAP:
            count += 1
        last = moment
    yield user, count


FUNCTIONS = {
    "wordcount": (wordcount_map, wordcount_reduce),
    "sort": (sort_map, sort_reduce),
    "sessions": (sessions_map, sessions_reduce),
}
