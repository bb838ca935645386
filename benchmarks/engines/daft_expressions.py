"""Daft: word count and sort from its own expressions, with no Python function."""

import os
from pathlib import Path

from benchmarks.engines import arguments

os.environ["DO_NOT_TRACK"] = "1"

import daft

job, files, output = arguments()
if job == "wordcount":
    words = daft.read_text(files).select(daft.col("text").split(" ").alias("k")).explode("k")
    result = words.with_column("v", daft.lit(1)).groupby("k").agg(daft.col("v").sum())
else:
    schema = dict.fromkeys("kv", daft.DataType.string())
    result = daft.read_csv(
        files, infer_schema=False, schema=schema, has_headers=False, delimiter="\t"
    )
result.sort("k").write_csv(output, delimiter="\t", header=False)
for part in list(Path(output).iterdir()):
    part.rename(part.with_name(f"part-{part.name}"))
