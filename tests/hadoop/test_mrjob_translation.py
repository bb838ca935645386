"""MRJobs, and the manifests that they become."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from mrkube import manifest, spec
from mrkube.model import JobError

HEAD = "from mrjob.job import MRJob\nfrom mrjob.step import *\n"
TAIL = "\nif __name__ == '__main__':\n    Job.run()\n"
MAPS = "    def mapper(self, key, line): yield line, 1\n"


@pytest.fixture
def notes():
    return []


@pytest.fixture
def translate(project, monkeypatch, notes):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("HOME", str(project.folder))  # where mrjob looks for its configuration

    def translate(source, *job_args, name="job.py", **overrides):
        project.write(name, source)
        overrides = manifest.Overrides(["in"], "out", job_args=job_args, **overrides)
        job = manifest.load(Path(name), overrides, notes.append)
        spec.validate_json(manifest.submission(job).manifest)
        return job["spec"]

    return translate


def script(body):
    indented = "".join(f"    {line}\n" for line in dedent(body).strip().splitlines())
    return f"{HEAD}class Job(MRJob):\n{indented}{MAPS}{TAIL}"


def test_steps_and_their_settings(translate, notes):
    source = script("""
        SORT_VALUES = True
        JOBCONF = {"mapred.reduce.tasks": 3, "my.flag": True, "mapreduce.map.memory.mb": 1}
        def steps(self):
            last = {"mapreduce.job.reduces": 1, "mapred.output.compress": True,
                    "mapred.output.compression.codec": "org.apache.hadoop.io.compress.GzipCodec"}
            return [
                MRStep(mapper=print, combiner=print, reducer_cmd="cut -d; -f1 $HOME"),
                MRStep(mapper=print, jobconf={"my.step": "a b"}),
                MRStep(reducer=print, jobconf=last),
            ]
    """)
    job = translate(source, "-D", "my.flag=no", "--cmdenv", "A=$(b)", "-r", "local")
    first, second, third = job["steps"]
    assert first == {
        "streaming": {
            "mapper": "python ./job.py --step-num=0 --mapper",
            "combiner": "python ./job.py --step-num=0 --combiner",
            "reducer": "cut '-d;' -f1 '$HOME'",
            "keyFields": 2,
            "partitionBy": "-k1,1",
        },
        "partitions": 3,
    }
    mapper = "export 'my_step=a b'; python ./job.py --step-num=1 --mapper"
    assert second == {"streaming": {"mapper": mapper}}
    assert third["partitions"] == 1 and "mapper" not in third["streaming"]
    assert job["output"] == {"path": "out", "partNames": "hadoop", "compression": "gzip"}
    assert job["args"].items() >= {"my_flag": "no", "A": "$(b)"}.items()
    assert notes == [
        "ignoring what is for mrjob's own runners: -r",
        "ignoring what only tunes Hadoop: mapreduce.map.memory.mb",
    ]


def test_a_subclass_is_shipped_with_its_modules_files_and_arguments(translate, project):
    base = script("""
        FILES = ["data/*.txt", "data/a.txt#first"]
        DIRS = ["data#all"]
        ARCHIVES = ["data.zip"]
        def configure_args(self):
            super().configure_args()
            self.add_passthru_arg("--term")
            self.add_file_arg("--list", action="append")
        def reducer(self, key, values):
            from tools import late
    """)
    project.write("src/base.py", base)
    project.write("src/tools/__init__.py", "import deeper")
    project.write("src/tools/table.csv", "")
    project.write("src/deeper.py", b"# coding: latin-1\n# \xe9\n")
    project.write("src/unused.py", "")
    project.write("src/data/a.txt", "near")
    project.write("a.txt", "far")
    shutil.make_archive("src/data", "zip", "src/data")
    source = f"from base import Job as Base\nprint('loaded')\nclass Job(Base): pass{TAIL}"
    name, term = "-my $(job).py", "it's; $(true)"
    saved = source.replace("\n", "\r\n").encode("utf-8-sig")
    job = translate(saved, "--term", term, "--list", "a.txt", name=f"src/{name}", partitions=5)

    modules = {name, "base.py", "tools/__init__.py", "tools/table.csv"}
    data = dict.fromkeys(["a.txt", "first", "all/a.txt", "data.zip/a.txt"], "near")
    data["a-1.txt"] = "far"
    assert job["files"].keys() == modules | data.keys() and job["files"].items() >= data.items()
    assert list(job["binaryFiles"]) == ["deeper.py"]
    [step] = job["steps"]
    words = f"./{name}", "--step-num=0", "--reducer", "--term", term, "--list", "a-1.txt"
    assert step["streaming"]["reducer"] == shlex.join(["python", *words])
    assert step["partitions"] == 5


def test_only_a_grep_may_end_a_pre_filter_with_1(translate):
    source = script("""
        def steps(self):
            filters = "grep absent", "grep '['", "false"
            return [MRStep(mapper=print, mapper_pre_filter=each) for each in filters]
    """)
    commands = [step["streaming"]["mapper"] for step in translate(source)["steps"]]
    shell = "bash", "-o", "pipefail", "-c"
    runs = [
        subprocess.run([*shell, f"python() {{ cat; }}; {each}"], input=b"") for each in commands
    ]
    assert [run.returncode for run in runs] == [0, 1, 1]


@pytest.mark.parametrize(
    ("source", "job_args", "said"),
    [
        (script("def steps(self): return [SparkStep(print)]"), "", "the SparkStep (step 1) is not"),
        (script("def steps(self): return [JarStep('a.jar')]"), "", "the JarStep (step 1) is not"),
        (script("def steps(self): return []"), "", "job.py has no steps"),
        (script("HADOOP_OUTPUT_FORMAT = 'a.B'"), "", "HADOOP_OUTPUT_FORMAT a.B is not"),
        (script("LIBJARS = ['a.jar']"), "", "LIBJARS is not"),
        (script("PARTITIONER = 'a.B'\nreducer = print"), "", "the partitioner a.B is not"),
        (script("FILES = ['absent']"), "", "absent: No such file"),
        (script(""), "--setup true", "mrjob's --setup is not"),
        (script(""), "more.txt", "input after the -- (more.txt)"),
        (script(""), "--typo", "cannot load job.py: unrecognized arguments: --typo"),
        (script("").removesuffix(TAIL), "", 'if __name__ == "__main__": Job.run()'),
        (script("import os; os._exit(3)"), "", "cannot load job.py: Python exited with status 3"),
        ("def mapper(path, line): pass", "--term", "job.py is no MRJob"),
        ("class A(dict): pass\nif __name__ == '__main__': 1 / 0", "", "job.py has no mapper"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_what_cannot_be_done_is_refused_by_name(translate, source, job_args, said):
    with pytest.raises(JobError) as refusal:
        translate(source, *job_args.split())
    assert refusal.value.reason.is_invalid_job and said in str(refusal.value)


def test_an_error_in_loading_shows_the_users_frames(translate):
    with pytest.raises(JobError) as refusal:
        translate(script("def steps(self): return 1 / 0"))
    said = str(refusal.value)
    assert 'job.py", line 4, in steps' in said and "ZeroDivisionError" in said
    assert "mrjob_probe" not in said and "runpy" not in said


def test_without_mrjob_the_error_says_what_to_install(translate, project, monkeypatch):
    project.write("site/sitecustomize.py", "import sys; sys.modules['mrjob'] = None")
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "site"), prepend=":")
    with pytest.raises(JobError, match=r"pip install 'mrkube\[mrjob\]'"):
        translate(script(""))


def test_other_jobs_import_none_of_this(project):
    job = project.write("job.py", "class Row(dict): pass\ndef mapper(path, line): pass")
    code = f"""if True:
        import pathlib, sys, mrkube.cli.run
        from mrkube import manifest
        manifest.load(pathlib.Path({str(job)!r}), manifest.Overrides(["in"], "out"))
        print([name for name in sys.modules if "hadoop" in name or "mrjob" in name])
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
