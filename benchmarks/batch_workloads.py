"""The same three jobs as functions of Arrow's batches."""

import pyarrow as pa
import pyarrow.compute as pc

SESSION_GAP = 1800


def wordcount_map(path, batch):
    words = pc.list_flatten(pc.ascii_split_whitespace(batch["line"]))
    yield pa.table({"key": words, "value": pa.repeat(1, len(words))})


def sort_map(path, batch):
    halves = pc.split_pattern(batch["line"], "\t", max_splits=1)
    yield pa.table({"key": pc.list_element(halves, 0), "value": pc.list_element(halves, 1)})


def sessions_map(path, batch):
    yield pa.table({"key": batch["user"], "value": batch["ts"]})


def sessions_reduce(user, times):
    count, last = 0, None
    for time in times:
        count += last is None or time - last > SESSION_GAP
        last = time
    yield user, count
