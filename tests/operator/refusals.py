"""Changes to a sound spec, and who refuses each. pydantic and the API server are held to it."""

from typing import Any, NamedTuple


class Case(NamedTuple):
    change: dict[str, Any]
    words: str  # that both refusals have


def manifest(name="count", **change):
    spec = {
        "claimName": "data",
        "input": {"paths": ["in"]},
        "steps": [{"reducer": "sum"}],
        "output": {"path": "out"},
    }
    kind = {"apiVersion": "mrkube.io/v1alpha1", "kind": "MapReduceJob"}
    return kind | {"metadata": {"name": name}, "spec": spec | change}


def step(**fields):
    return {"steps": [fields]}


def streaming(step=None, **fields):
    return {"steps": [{"streaming": fields, **(step or {})}]}


def source(*paths, **fields):
    return {"input": {"paths": list(paths or ["in"]), **fields}}


def output(path="out", **fields):
    return {"output": {"path": path, **fields}}


def resources(**fields):
    return {"resources": fields}


def pod(**spec):
    return {"podTemplate": {"spec": spec}}


def steps(*steps):
    return {"steps": list(steps)}


LOOP = {"atMost": 2, "startAt": "step1"}
JOIN = {"from": ["step1", "step2"], "join": True, "reducer": "job:join"}

REFUSED_AT_APPLY = {
    "header-and-columns": Case(source(format="csv", header=True, columns=["a"]), "with columns"),
    "odd-name": Case(step(name="../x"), "spec.steps[0].name"),
    "step-name-twice": Case(steps({"name": "a"}, {"name": "a"}), "is the name of two"),
    "step-named-as-input": Case(source(name="a") | step(name="a"), "is the name of two"),
    "unknown-source": Case(steps({}, {"from": ["clean"]}), "is no named input"),
    "untaken-side-output": Case(step(sideOutputs=["bad"]), "nothing takes the side output"),
    "output-without-from": Case({"moreOutputs": [{"path": "more"}]}, "each needs from"),
    "join-of-one": Case(step(join=True, reducer="job:join"), "needs two or more sources"),
    "join-with-fold": Case(steps({}, {}, JOIN | {"reducer": "sum"}), "a function as the reducer"),
    "join-with-combiner": Case(steps({}, {}, JOIN | {"combiner": "a:b"}), "cannot have a combiner"),
    "broadcast-to-command": Case(streaming({"broadcast": ["a"]}, mapper="cat"), "is for functions"),
    "no-rounds": Case(step(repeat={"atMost": 0}), "spec.steps[0].repeat.atMost"),
    "unknown-field": Case({"worker": 2}, "unknown field"),
    "no-workers": Case({"workers": 0}, "spec.workers"),
    "no-steps": Case({"steps": []}, "spec.steps"),
    "no-output": Case({"output": None}, "spec.output"),
    "no-time": Case({"activeDeadlineSeconds": 0}, "spec.activeDeadlineSeconds"),
    "format": Case(source(format="xml"), "spec.input.format"),
    "input-scheme": Case(source("in", "ftp://host/a"), "spec.input.paths[1]"),
    "bucket-glob": Case(source("s3://b*/a"), "spec.input.paths[0]"),
    "output-scheme": Case(output("hdfs://host/a"), "spec.output.path"),
    "nul": Case(output("a\0b"), "spec.output.path"),
    "split-size": Case(source(splitSize="0Mi"), "spec.input.splitSize"),
    "split-size-number": Case(source(splitSize=0), "spec.input.splitSize"),
    "idle-delimiter": Case(source(delimiter=";"), "has no effect"),
    "idle-quote": Case(source(quote="none"), "has no effect"),
    "idle-escape": Case(source(escape="\\"), "has no effect"),
    "idle-codec": Case(source(format="parquet", compression="gzip"), "has no effect"),
    "codec": Case(source(compression="snappy"), "spec.input.compression"),
    "long-quote": Case(source(format="csv", quote="''"), "spec.input.quote"),
    "long-escape": Case(source(format="csv", escape="\\\\"), "spec.input.escape"),
    "delimiter-quote": Case(source(format="csv", delimiter="|", quote="|"), "cannot be the quote"),
    "delimiter-escape": Case(source(format="csv", delimiter="|", escape="|"), "or the escape"),
    "idle-skip-lines": Case(source(skipLines=1), "has no effect"),
    "idle-columns": Case(source(columns=["a"]), "has no effect"),
    "idle-encoding": Case(source(format="path", encoding="ascii"), "has no effect"),
    "idle-errors": Case(source(format="parquet", encodingErrors="replace"), "has no effect"),
    "idle-in-more-inputs": Case({"moreInputs": [source(skipLines=1)["input"]]}, "has no effect"),
    "csv-of-bytes": Case(source(format="csv", encoding="bytes"), "needs a text encoding"),
    "mapper": Case(step(mapper="words"), "must be module:function"),
    "combiner": Case(step(reducer="a:b", combiner="sum"), "must be module:function"),
    "reducer": Case(step(reducer="average"), "or sum or min"),
    "partitioner": Case(step(reducer="sum", partitioner="a:"), "or hash or range"),
    "idle-combiner": Case(step(combiner="a:b"), "needs a reducer"),
    "idle-partitions": Case(step(partitions=2), "needs a reducer"),
    "idle-partitioner": Case(step(partitioner="range"), "needs a reducer"),
    "idle-sort": Case(step(sortValues=True), "needs a reducer"),
    "idle-descending": Case(step(descending=True), "needs a reducer"),
    "fold-combiner": Case(step(reducer="sum", combiner="a:b"), "combines by itself"),
    "fold-sort": Case(step(reducer="first", sortValues=True), "combines by itself"),
    "idle-separator": Case(output(format="jsonl", separator=","), "has no effect"),
    "separator": Case(output(separator="a\n"), "cannot contain a line break"),
    "file-above": Case({"files": {"../job.py": ""}}, "must be a relative name"),
    "side-input-above": Case({"sideInputs": {"../a": "a"}}, "must be a relative name"),
    "file-absolute": Case({"files": {"/job.py": ""}}, "must be a relative name"),
    "binary-above": Case({"binaryFiles": {"../a": "YQ=="}}, "must be a relative name"),
    "binary-text": Case({"binaryFiles": {"a": "#!/bin/sh"}}, "spec.binaryFiles"),
    "binary-twin": Case({"files": {"a": ""}, "binaryFiles": {"a": "YQ=="}}, "is in files too"),
    "idle-schema": Case(output(format="csv", schema="job:SCHEMA"), "has no effect"),
    "folders-of-text": Case(output(partitionBy=["a"]), "needs the format jsonl, csv or parquet"),
    "folder-field": Case(output(format="csv", partitionBy=["../a"]), "spec.output.partitionBy"),
    "part-names": Case(output(partNames="spark"), "spec.output.partNames"),
    "blank-command": Case(streaming(mapper=" "), "spec.steps[0].streaming.mapper"),
    "nul-command": Case(streaming(reducer="a\0"), "spec.steps[0].streaming.reducer"),
    "key-separator": Case(streaming(reducer="cat", separator=""), "streaming.separator"),
    "key-fields": Case(streaming(reducer="cat", keyFields=0), "streaming.keyFields"),
    "sort-letter": Case(streaming(reducer="cat", sortBy="-k1,1g"), "streaming.sortBy"),
    "field-zero": Case(streaming(reducer="cat", partitionBy="-k0"), "streaming.partitionBy"),
    "idle-command": Case(streaming(combiner="cat"), "needs a reducer; cat"),
    "idle-key-separator": Case(streaming(separator=","), "needs a reducer; cat"),
    "idle-key-fields": Case(streaming(keyFields=2), "needs a reducer; cat"),
    "idle-sort-by": Case(streaming(sortBy="-n"), "needs a reducer; cat"),
    "idle-partition-by": Case(streaming(partitionBy="-k1"), "needs a reducer; cat"),
    "idle-field-separator": Case(streaming(reducer="cat", fieldSeparator="."), "has no effect"),
    "idle-reduces": Case(streaming({"partitions": 2}, mapper="cat"), "needs a reducer"),
    "command-and-mapper": Case(streaming({"mapper": "a:b"}, reducer="cat"), "has no functions"),
    "command-and-fold": Case(streaming({"reducer": "sum"}, mapper="cat"), "has no functions"),
    "command-and-partitioner": Case(
        streaming({"partitioner": "a:b"}, reducer="cat"), "has no functions"
    ),
    "range-of-fields": Case(
        streaming({"partitioner": "range"}, reducer="cat", partitionBy="-k1,1"), "the whole key"
    ),
    "command-batches": Case(streaming() | source(batchSize=2), "cannot have batches"),
    "command-arrow": Case(streaming() | source(batchFormat="arrow"), "cannot have batches"),
    "arrow-files": Case(source(format="file", batchFormat="arrow"), "has no effect"),
    "select-lines": Case(source(select=["a"]), "has no effect"),
    "batches-unused": Case({"steps": [{}, {"batchSize": 2}]}, "needs a function as its mapper"),
    "command-file": Case(
        streaming() | {"moreInputs": [source(format="file")["input"]]}, "or the format file"
    ),
    "command-skips": Case(streaming() | {"tasks": {"maxBadRecords": 1}}, "must skip them"),
    "quantity": Case(resources(limits={"memory": "1GB"}), "spec.resources.limits.memory"),
    "resource": Case(resources(limits={"cpus": 1}), "unknown resource"),
    "small-limit": Case(resources(limits={"memory": "127Mi"}), "at least 128Mi"),
    "small-request": Case(resources(requests={"memory": 1000}), "at least 128Mi"),
    "above-limit": Case(resources(requests={"cpu": 2}, limits={"cpu": "1500m"}), "above its limit"),
    "disk-above-limit": Case(
        resources(requests={"ephemeral-storage": "2Gi"}, limits={"ephemeral-storage": "1Gi"}),
        "ephemeral-storage request",
    ),
    "two-values": Case({"env": [{"name": "A", "value": "b", "valueFrom": {}}]}, "both value and"),
    "our-label": Case(
        {"podTemplate": {"metadata": {"labels": {"mrkube.io/job": "a"}}}}, "the operator's"
    ),
}

# CEL cannot tell these, so the job fails at once instead.
REFUSED_BY_THE_OPERATOR = {
    "small-step": Case(step(**resources(limits={"memory": "1Mi"})), "needs at least 128Mi"),
    "later-source": Case(steps({"from": ["b"]}, {"name": "b"}), "it is not done yet"),
    "default-name-twice": Case(steps({"name": "step2"}, {}), "step2 is the name of two"),
    "source-twice": Case(steps({}, {"from": ["step1", "step1"]}), "from has step1 twice"),
    "unread-input": Case({"moreInputs": [{"name": "a", "paths": ["a"]}]}, "no step reads"),
    "only-named-inputs": Case(source(name="a"), "from is required"),
    "mapper-of-no-source": Case(step(mappers={"a": "identity"}), "not one of its sources"),
    "later-broadcast": Case(step(broadcast=["step1"]), "the broadcast step1 is no earlier"),
    "output-of-nothing": Case(output(**{"from": "stp1"}), "did you mean step1?"),
    "schema-name": Case(output(format="parquet", schema="SCHEMA"), "must be module:NAME"),
    "folder-twice": Case(output(format="csv", partitionBy=["a", "a"]), "has a field twice"),
    "loop-to-later": Case(steps({"repeat": LOOP | {"startAt": "step2"}}, {}), "no earlier step"),
    "loop-in-loop": Case(steps({"repeat": LOOP}, {"repeat": LOOP}), "another loop inside it"),
    "codec": Case(source(encoding="utf-9"), "is no text encoding"),
    "handler": Case(source(encodingErrors="skip"), "is no handler"),
    "columns": Case(source(format="csv", columns=["a", "a"]), "has a name twice"),
    "side-input-as-file": Case({"files": {"a": ""}, "sideInputs": {"a": "b"}}, "would be called"),
    "file-in-file": Case({"files": {"a": "", "a/b": ""}}, "inside another"),
    "file-in-binary": Case({"files": {"a/b": ""}, "binaryFiles": {"a": ""}}, "inside another"),
    "binary-cut-off": Case({"binaryFiles": {"a": "YQ"}}, "is not Base64"),
    "missing-arg": Case(source("${day}"), "needs day"),
    "our-command": Case(pod(containers=[{"name": "worker", "command": []}]), "worker's command"),
    "our-restarts": Case(pod(restartPolicy="Always"), "for the operator to set"),
    "nameless": Case(pod(containers=[{}]), "needs a name"),
}

# Each is close to one of the above.
ACCEPTED = {
    "own-pods": step(workers=1, cpusPerTask=2, **pod(nodeName="a"), **resources(limits={"cpu": 2})),
    "pipeline": source(name="raw", batchSize=2)
    | steps(
        {"from": ["raw"], "sideOutputs": ["bad", "table"]},
        {"streaming": {"mapper": "cat"}, "repeat": LOOP | {"while": "changed"}},
        JOIN | {"name": "last", "broadcast": ["table"]},
    )
    | {"moreOutputs": [{"from": "bad", "path": "bad"}]},
    "plain": {},
    "table": output(format="parquet", schema="a.b:SCHEMA", partitionBy=["key", "day_2"]),
    "no-folders": output(partitionBy=[]),
    "urls": source("s3://b", "gs://b/*.txt") | output("az://c/d") | {"claimName": None},
    "url-in-args": source("${a}")
    | output("${a}-out")
    | {"args": {"a": "s3://b/c"}, "claimName": None},
    "odd-paths": source("a:b", "dir/http://x", "://"),
    "defaults-spelt-out": source(format="path", encoding="utf-8", skipLines=0, columns=[])
    | step(mapper="identity", partitioner="hash", sortValues=False, descending=False)
    | output(format="jsonl", separator="\t"),
    "csv": source(format="csv", delimiter=";", skipLines=1, columns=["a"], splitSize="0.5Mi"),
    "functions": step(
        mapper="my-lib.wörter:Zähler.map", combiner="a:b", reducer="a:c", sortValues=True
    ),
    "files": {"files": {".hidden": "", "lib/..a/b.py": ""}},
    "code-and-side-data": {"include": ["src/a"], "sideInputs": {"b/c": "s3://bucket/c"}},
    "binary-files": {"files": {"a": ""}, "binaryFiles": {"b": "AAEC\nAw==\n", "c": ""}},
    "commands": streaming(
        {"partitions": 2, "descending": True, "sortValues": True},
        mapper="cut -f2 |\n  sort",
        combiner="uniq",
        reducer="cat",
        separator=".",
        keyFields=4,
        fieldSeparator=".",
        partitionBy="-k1,2",
        sortBy="-nr -k 2.2n,3.0r  -k1",
    )
    | output(partNames="hadoop"),
    "commands-spelt-out": streaming({"mapper": "identity"}, separator="\t", keyFields=1)
    | source(format="stream")
    | {"tasks": {"maxBadRecords": 0}},
    "commands-later": {"steps": [{}, {"streaming": {"reducer": "cat"}, "partitioner": "range"}]}
    | source(format="file", batchSize=2)
    | {"tasks": {"maxBadRecords": 1}},
    "batches": source(format="csv", batchFormat="arrow", select=["a"])
    | {"steps": [{}, {"mapper": "job:embed", "batchSize": 2, "batchFormat": "arrow"}]},
    "small-request": resources(requests={"memory": "64Mi"}, limits={"memory": 128 << 20}),
    "equal": resources(requests={"cpu": "1000m"}, limits={"cpu": 1, "example.com/gpu": 1}),
    "empty-value": {"env": [{"name": "A", "value": "", "valueFrom": {}}]},
    "no-time-to-live": {"ttlSecondsAfterFinished": 0},
}
