"""Hadoop Streaming command lines, and the manifests that they become."""

import base64
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from mrkube import manifest, spec
from mrkube.manifest.hadoop.command_line import manifest_of_command_line
from mrkube.model import JobError
from mrkube.model.files import MAX_FILES_BYTES

LIB = "org.apache.hadoop.mapred.lib"
PATHS = "-input in -output out"


@pytest.fixture
def notes():
    return []


@pytest.fixture
def translate(tmp_path, monkeypatch, notes):
    monkeypatch.chdir(tmp_path)

    def translate(line, paths=PATHS):
        job = manifest_of_command_line(shlex.split(f"{line} {paths}"), notes.append)
        spec.validate_json(manifest.submission(job).manifest)
        return job["spec"]

    return translate


def write(name, content=b"#!/bin/sh\ncat\n"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)


def reducing(partitions=1, **streaming):
    return {"streaming": {"reducer": "cat", **streaming}, "partitions": partitions}


@pytest.mark.parametrize(
    ("line", "step"),
    [
        ("", reducing()),
        (f"-mapper {LIB}.IdentityMapper -reducer {LIB}.IdentityReducer", reducing()),
        (
            "-reducer r -combiner c -mapper 'm -x'",
            reducing(mapper="m -x", combiner="c", reducer="r"),
        ),
        ("--mapper=m --reducer r", reducing(mapper="m", reducer="r")),
        ("-mapper m -reducer NONE -numReduceTasks 3", {"streaming": {"mapper": "m"}}),
        ("-mapper m -combiner c -reducer r -numReduceTasks 0", {"streaming": {"mapper": "m"}}),
        ("-D mapred.reduce.tasks=0", {"streaming": {"mapper": "cat"}}),
        ("-inputformat org.apache.hadoop.mapred.KeyValueTextInputFormat", reducing()),
        ("-Dmapreduce.job.reduces=3", reducing(3)),
        ("-D mapreduce.job.reduces=3 -jobconf mapred.reduce.tasks=4", reducing(4)),
        ("-numReduceTasks 5 -D mapreduce.job.reduces=3", reducing(5)),
        ("-io text -inputformat TextInputFormat -D stream.map.output=text -fs local", reducing()),
        (
            "-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=4"
            " -D map.output.key.field.separator=. -D mapred.text.key.partitioner.options=-k1,2"
            f" -partitioner {LIB}.KeyFieldBasedPartitioner",
            reducing(separator=".", keyFields=4, fieldSeparator=".", partitionBy="-k1,2"),
        ),
        (
            f"-D num.key.fields.for.partition=2 -partitioner {LIB}.KeyFieldBasedPartitioner",
            reducing(partitionBy="-k1,2"),
        ),
        (
            "-D mapreduce.job.output.key.comparator.class="
            "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator"
            " '-Dmapreduce.partition.keycomparator.options=-k2,2nr -k1,1'",
            reducing(sortBy="-k2,2nr -k1,1"),
        ),
        ("hadoop jar /opt/hadoop-streaming-3.3.6.jar", reducing()),
        ("/opt/bin/mapred streaming", reducing()),
    ],
)
def test_the_step(translate, line, step):
    assert translate(line)["steps"] == [step]


@pytest.mark.parametrize(
    ("listing", "globs"),
    [
        ("a b -input c,d,", ["a", "b", "c", "d"]),
        (
            "'x/{a,b{1,2}}/*.{gz,}',y",
            [*(f"x/{n}/*.{s}" for n in ("a", "b1", "b2") for s in ("gz", "")), "y"],
        ),
        (r"'[^a]**' 'a\,b\*\{' 'a}'", ["[!a]*", "a,b[*]{", "a}"]),
        (
            "file:///a file:/b s3a://c/d s3n://e gs://f/g",
            ["/a", "/b", "s3://c/d", "s3://e", "gs://f/g"],
        ),
    ],
)
def test_inputs(translate, listing, globs):
    job = translate(f"-input {listing}", paths="-output s3a://bucket/a,b")
    assert job["input"] == {"paths": globs}
    assert job["output"] == {"path": "s3://bucket/a,b", "partNames": "hadoop"}


def test_settings_and_variables_are_for_the_programs_and_stay_as_they_are(translate, notes):
    job = translate("-D my.top-n=3 -D mapred.job.name=x -cmdenv 'A=b c=$(d) $$' -cmdenv E=")
    assert job["args"] == {
        "mapreduce_job_name": "x",
        "mapred_job_name": "x",
        "my_top_n": "3",
        "A": "b c=$(d) $$",
        "E": "",
    }
    assert not notes


def test_settings_of_the_whole_job(translate):
    line = (
        "-D mapred.task.timeout=1500 -D mapreduce.reduce.maxattempts=2"
        " -D mapreduce.map.speculative=FALSE -D mapred.output.compress=true"
        " -D mapred.output.compression.codec=org.apache.hadoop.io.compress.ZStandardCodec"
    )
    job = translate(line)
    assert job["tasks"] == {"timeoutSeconds": 2, "maxAttempts": 2, "backups": False}
    assert job["output"]["compression"] == "zstd"
    assert translate("-D mapreduce.task.timeout=0")["tasks"] == {"timeoutSeconds": 2**31 - 1}
    named = manifest_of_command_line([*PATHS.split(), "-D", "mapreduce.job.name=My Job!"], print)
    assert named["metadata"] == {"name": "my-job"}


@pytest.mark.parametrize(
    ("line", "role", "given", "wanted"),
    [
        ("-D mapred.textoutputformat.separator=,", "reducer", "a\tb\tc\nd\n", "a,b\tc\nd\n"),
        (
            "-D mapred.textoutputformat.separator='&/\\' -D stream.num.map.output.key.fields=2",
            "reducer",
            "a\tb\tc\n",
            "a\tb&/\\c\n",
        ),
        (
            "-reducer 'tr a-z A-Z # shout' -D stream.reduce.input.field.separator=."
            " -D stream.reduce.output.field.separator=. -D stream.num.reduce.output.key.fields=2",
            "reducer",
            "a\tb.c.d\n",
            "A.B\tC.D\n",
        ),
        (
            '-reducer NONE -D "stream.map.output.field.separator=[*\'"',
            "mapper",
            "a[*'b\n",
            "a\tb\n",
        ),
        (
            "-mapper 'grep x; exit 3' -D stream.non.zero.exit.is.failure=false",
            "mapper",
            "x\ny\n",
            "x\n",
        ),
    ],
)
def test_what_hadoop_does_around_a_program_its_command_does(translate, line, role, given, wanted):
    command = translate(line)["steps"][0]["streaming"][role]
    shell = ["bash", "-o", "pipefail", "-c", command]
    assert subprocess.check_output(shell, input=given, text=True) == wanted


def test_files_folders_and_archives_are_shipped(translate, tmp_path):
    write("src/map.sh", b"cat\n")
    write("reduce")
    write("words.txt", b"\xef\xbb\xbfdata\r\n")
    write("lib/deep/model", b"\xff\0")
    write("lib/__pycache__/old.pyc")
    shutil.make_archive("packed", "zip", "lib/deep")
    shutil.make_archive("packed", "gztar", "lib/deep")
    job = translate(
        f"-file src/map.sh reduce -files file://{tmp_path}/words.txt#stop,lib/,reduce"
        f" -archives packed.zip,packed.tar.gz#tar -reducer reduce"
        f" -mapper '{tmp_path}/src/map.sh -v'"
    )
    assert job["files"] == {
        "map.sh": "cat\n",
        "reduce": "#!/bin/sh\ncat\n",
        "stop": "\ufeffdata\r\n",
    }
    binaries = "lib/deep/model", "packed.zip/model", "tar/model"
    assert job["binaryFiles"] == dict.fromkeys(binaries, base64.b64encode(b"\xff\0").decode())
    assert job["steps"] == [reducing(mapper="./map.sh -v", reducer="./reduce")]


@pytest.mark.parametrize("name", ["hash", "test", "select"])
def test_a_shipped_program_comes_before_a_word_of_bashs_own(translate, name):
    write(name, b"#!/bin/sh\necho ours $1\n")
    Path(name).chmod(0o755)
    command = translate(f"-file {name} -mapper '{name} -r'")["steps"][0]["streaming"]["mapper"]
    assert subprocess.check_output(["bash", "--norc", "-c", command]) == b"ours -r\n"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("-D mapreduce.map.memory.mb=1 -D io.sort.mb=2", "mapreduce.map.memory.mb, io.sort.mb"),
        ("-verbose -jt local", "-jt, -verbose"),
        ("-D mapred.output.compress=true", "gzip"),
        ("-D mapreduce.partition.keypartitioner.options=-k1,1", "without KeyFieldBasedPartitioner"),
        ("-D mapreduce.partition.keycomparator.options=-n", "without KeyFieldBasedComparator"),
    ],
)
def test_what_leaves_the_lines_alone_is_noted(translate, notes, line, said):
    assert translate(line)["steps"] == [reducing()]
    assert len(notes) == 1 and said in notes[0]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("-libjars a.jar", "-libjars is not supported"),
        ("-io typedbytes", "-io typedbytes is not"),
        ("-inputformat SequenceFileAsTextInputFormat", "-inputformat SequenceFileAsText"),
        ("-inputformat KeyValueTextInputFormat -D stream.map.input.ignoreKey=true", "KeyValueText"),
        ("-outputformat com.example.TextOutputFormat", "-outputformat com.example"),
        ("-inputreader StreamXmlRecord,begin=a", "-inputreader is not"),
        ("-n 3", "write --namespace or -numReduceTasks"),
        ("-conf site.xml", "-conf is not"),
        ("-reducer aggregate", "-reducer aggregate is not"),
        (f"-mapper {LIB}.FieldSelectionMapReduce", f"-mapper {LIB}.FieldSelectionMapReduce is"),
        ("-combiner com.Sum", "-combiner com.Sum is not"),
        ("-partitioner com.example.ByDay", "partitioner com.example.ByDay is not"),
        ("-D mapred.output.key.comparator.class=a.B", "comparator a.B is not"),
        ("-D mapreduce.job.output.group.comparator.class=a.B", "group.comparator.class is not"),
        ("-D stream.map.input=rawbytes", "stream.map.input is not"),
        ("-D stream.map.input.ignoreKey=false", "ignoreKey is not"),
        ("-D textinputformat.record.delimiter=x", "record.delimiter is not"),
        ("-D mapred.child.env=A=b", "-cmdenv"),
        ("-D fs.s3a.endpoint=localhost", "AWS_ENDPOINT_URL"),
        ("-fs hdfs://localhost", "fs.defaultFS is not"),
        ("-D mapred.output.compress=true -D mapred.output.compression.codec=Lz4Codec", "Lz4Codec"),
        ("-input hdfs:///logs", "hdfs:// (in hdfs:///logs) is not"),
        ("-files s3a://bucket/map.py", "copy it to this machine"),
        ("hadoop jar examples.jar wordcount", "the jar examples.jar is not"),
        ("-input '{a,b'", "without its }"),
        ("-numReduceTasks many", "must be 0 or more, not 'many'"),
        ("-D mapred.output.compress=yes", "must be true or false"),
        ("-D name", "argument -D/-jobconf: 'name' is not NAME=VALUE"),
        ("-mapper python map.py", "unrecognized arguments: map.py"),
        ("-mapper ' '", "-mapper is empty"),
        ("-mapper 'python map.py'", "add -file map.py"),
        ("-reducer ./map.py", "add -file ./map.py"),
        ("-file src/map.py -mapper 'python src/map.py'", "they have it as map.py"),
        ("-file absent.py", "absent.py: No such file"),
        ("-files map.py,src/map.py", "two of the job's files are called map.py"),
        ("-files map.py#../up", "must be a relative name"),
        ("-archives map.py", "cannot be unpacked as zip or tar"),
        ("-files half,half#again", "with again, the job's files are above the limit"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(translate, line, said):
    write("map.py")
    write("src/map.py", b"another")
    with open("half", "wb") as half:
        half.truncate(MAX_FILES_BYTES // 2 + 1)
    with pytest.raises(JobError) as refusal:
        translate(line)
    assert refusal.value.reason.is_invalid_job and said in str(refusal.value)
