"""Programs for Hadoop and mrjob give what a pipeline, or mrjob's own runner, gives."""

import gzip
import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLES = Path(find_spec("mrjob").origin).with_name("examples")
POEMS = sorted((EXAMPLES / "docs-to-classify").glob("*-milne-animals.txt"))[:2]


@pytest.fixture
def poems(project):
    project.inputs(*(poem.read_bytes() for poem in POEMS))


def lines_in(folder):
    return [
        line for part in sorted(folder.glob("part-*")) for line in part.read_text().splitlines()
    ]


def both(project, script, *job_args, runner="inline"):
    """The sorted lines of mrkube's result, and of mrjob's."""
    ours = project.start("run", script, "in", "-o", "out", "--", *job_args)
    files = sorted(project.folder.glob("in/*"))
    options = "--no-conf", "--runner", runner, "--num-cores=1", "--output-dir=theirs"
    subprocess.run(
        [sys.executable, script, *options, *job_args, *files], cwd=project.folder, check=True
    )
    ours.ends()
    results = sorted(lines_in(project.out)), sorted(lines_in(project.folder / "theirs"))
    assert all(results)
    return results


def pairs(lines):
    return [[json.loads(half) for half in line.split("\t")] for line in lines]


@pytest.mark.parametrize(
    ("example", "runner", "job_args"),
    [
        ("word_freq_count", "inline", []),
        ("wc", "inline", []),
        ("count_lines_right", "inline", []),
        ("next_word_stats", "inline", []),
        ("most_used_word", "inline", []),
        ("log_sampler", "inline", ["--sample-size=1000"]),  # all lines, in a random order
        # The inline runner runs no commands.
        ("grep", "local", ["-e", "I'm\\| a "]),
        ("words_containing_u_freq_count", "local", []),
    ],
)
def test_an_example(project, poems, example, runner, job_args):
    ours, theirs = both(project, EXAMPLES / f"mr_{example}.py", *job_args, runner=runner)
    assert ours == theirs


def test_the_example_whose_result_depends_on_the_splits(project, poems):
    ours, theirs = map(pairs, both(project, EXAMPLES / "mr_count_lines_wrong.py"))
    assert len(ours) == len(POEMS)
    assert sum(count for _, count in ours) == sum(count for _, count in theirs)


def test_the_example_that_names_its_input_files(project, poems):
    ours, theirs = map(pairs, both(project, EXAMPLES / "mr_count_lines_by_file.py"))
    assert [[Path(uri).name, n] for uri, n in ours] == [[Path(uri).name, n] for uri, n in theirs]


def test_the_example_that_classifies_whole_files(project):
    for poem in *POEMS, EXAMPLES / "docs-to-classify/buckingham_palace-milne-not_america.txt":
        project.write(f"in/$(exit 1) {poem.name}", poem.read_bytes())
    results = both(project, EXAMPLES / "mr_text_classifier.py", "--no-test-set")
    ours, theirs = map(pairs, results)  # as objects, since sets decide the order of their names
    assert ours == theirs


def test_the_example_that_reads_packed_files_with_a_library(project):
    reader = """if True:
        from io import BytesIO
        from types import SimpleNamespace as Record

        def ArchiveIterator(file):
            for line in file:
                uri = line.split()[0].decode()
                headers = {"Content-Type": "text/plain", "WARC-Target-URI": uri}
                yield Record(
                    rec_type="conversion",
                    rec_headers=Record(get_header=headers.get),
                    content_stream=lambda: BytesIO(line),
                )
    """
    project.write("warcio/archiveiterator.py", reader)  # a format of one line a page
    project.write("in/a.wet.gz", gzip.compress(b"page://a/1 call 612-555-0100\n"))
    project.write("in/c.wet", "page://b/ 612-555-0100 or 415-555-0199\npage://b/2 none\n")
    script = EXAMPLES / "mr_phone_to_url.py"
    ours, theirs = both(project, script, "--dirs=warcio", runner="local")  # which unpacks
    assert ours == theirs == ['"+14155550199"\t"page://b/"', '"+16125550100"\t"page://a/1"']


def test_the_example_that_fails(project, poems):
    error = project.start("run", EXAMPLES / "mr_boom.py", "in", "-o", "out").fails(1)
    assert "Exception: BOOM" in error and "in mapper_init" in error


def test_protocols_counters_settings_and_sorted_values_over_several_reducers(project, poems):
    source = """if True:
    from mrjob.compat import jobconf_from_env
    from mrjob.job import MRJob
    from mrjob.protocol import TextProtocol
    from mrjob.step import MRStep

    class Job(MRJob):
        SORT_VALUES = True
        OUTPUT_PROTOCOL = TextProtocol
        JOBCONF = {"mapreduce.job.reduces": 3, "my.glue": "+"}

        def configure_args(self):
            super().configure_args()
            self.add_file_arg("--skip")

        def mapper(self, _, line):
            self.increment_counter("poems", "lines")
            for word in set(line.split()) - set(open(self.options.skip).read().split()):
                yield word[0].lower(), word

        def join(self, initial, words):
            yield initial, jobconf_from_env("my.glue").join(words)

        def steps(self):
            return [
                MRStep(mapper=self.mapper, reducer=self.join),
                MRStep(
                    mapper=lambda _, words: [("all", words)],
                    combiner=self.mark,
                    jobconf={"my.glue": "$(x) "},
                ),
            ]

        def mark(self, key, texts):
            for text in texts:
                yield key, jobconf_from_env("my.glue") + text

    if __name__ == "__main__":
        Job.run()
    """
    project.write("job.py", source)
    project.write("lists/skip it.txt", "the a")
    ours, theirs = both(project, "job.py", "--skip", "lists/skip it.txt")
    assert ours == theirs and all(line.startswith("all\t$(x) ") for line in ours)
    lines = sum(len(poem.read_text().splitlines()) for poem in POEMS)
    assert project.report()["counters"]["poems.lines"] == lines


def test_a_command_line_gives_what_its_pipeline_gives(project, poems):
    mapper = '#!/bin/sh\ntr -s "$BREAKS" "\\n" | grep . | sed "s/^/$my_prefix/"\n'
    project.write("bin/words", mapper.replace("\n", "\r\n").encode("utf-8-sig"))
    project.write("plain", mapper)
    run = project.start(
        *("streaming", "-D", "my.prefix=$(x) ", "-files", "bin/words", "-input", "in/{0,1}.txt"),
        *("-mapper", "words", "--workers", 1, "-reducer", "uniq -c", "-cmdenv", "BREAKS= ,."),
        *("-output", "out", "-D", "mapreduce.map.memory.mb=1"),
    ).ends()
    pipeline = "cat in/* | BREAKS=' ,.' my_prefix='$(x) ' sh plain | LC_ALL=C sort | uniq -c"
    wanted = subprocess.check_output(pipeline, shell=True, cwd=project.folder)
    assert (project.out / "part-00000").read_bytes() == wanted
    assert "note: ignoring what only tunes Hadoop: mapreduce.map.memory.mb" in run.stderr


def test_a_printed_manifest_sorts_by_key_fields_as_in_hadoops_guide(project):
    project.inputs("11.12.1.2\n11.14.2.3\n11.11.4.1\n11.12.1.1\n11.14.2.2\n")
    words = (
        "streaming -input in -output out -mapper cat --dry-run --name fields"
        " -D mapreduce.job.output.key.comparator.class=KeyFieldBasedComparator"
        " -D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=3"
        " -D mapreduce.map.output.key.field.separator=."
        " -D mapreduce.partition.keycomparator.options=-k2,2nr"
        " -D mapreduce.output.textoutputformat.separator=/"
    )
    project.write("test.yaml", project.start(*words.split()).ends().stdout)
    assert not project.out.exists()
    project.run().ends()
    assert lines_in(project.out) == [
        "11.14.2/3",
        "11.14.2/2",
        "11.12.1/2",
        "11.12.1/1",
        "11.11.4/1",
    ]


def test_a_refused_command_line_ends_with_2(project):
    words = "streaming", "-input", "in", "-output", "out", "-libjars", "a.jar"
    assert "-libjars is not supported" in project.start(*words).fails(2)
