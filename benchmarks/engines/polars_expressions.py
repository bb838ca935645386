"""Polars: the same results from its own expressions, with no Python function."""

import os

from benchmarks.engines import CORES, arguments
from benchmarks.workloads import SESSION_GAP

os.environ["POLARS_MAX_THREADS"] = str(CORES)

import polars as pl

job, files, output = arguments()
TEXT = {"separator": "\t", "has_header": False, "quote_char": None}
if job == "wordcount":
    lines = pl.scan_csv(files, schema={"line": pl.String}, **TEXT)
    result = lines.select(k=pl.col("line").str.split(" ").explode()).group_by("k").len()
elif job == "sort":
    result = pl.scan_csv(files, schema={"k": pl.String, "v": pl.String}, **TEXT)
else:
    events = pl.scan_ndjson(files, schema={"user": pl.String, "ts": pl.Int64}).sort("user", "ts")
    is_new = (pl.col("ts").diff() > SESSION_GAP) | pl.col("user").ne_missing(pl.col("user").shift())
    result = events.select(k="user", new=is_new).group_by("k").agg(pl.col("new").sum())
os.makedirs(output)
options = {"separator": "\t", "include_header": False, "quote_style": "never"}
result.sort("k").sink_csv(f"{output}/part-0", **options)
