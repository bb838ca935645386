"""An MRJob as it ships with mrjob, on the default image."""

import shutil
import subprocess
import sys

from tests.hadoop.test_running import EXAMPLES, lines_in


def test_an_mrjob_gives_what_its_own_runner_gives(kind, project):
    shutil.rmtree(folder := kind.data / "mrjob", ignore_errors=True)
    folder.mkdir()
    folder.chmod(0o777)
    (folder / "in").mkdir()
    (folder / "in/a").write_text("the cat saw the dog\nand the dog saw the cat\n")
    (folder / "in/b").write_text("the dog ran\n")
    project.write("skip these.txt", "the\n")
    job, job_args = EXAMPLES / "mr_most_used_word.py", ["--stop-words-file", "skip these.txt"]

    options = "--name", "mrjob", "--claim", "data", "--workers", 1, "--wait"
    words = "submit", job, "mrjob/in", "-o", "mrjob/out", *options, "--", *job_args
    try:
        project.start(*words, KUBECONFIG=str(kind.folder / "kubeconfig")).ends()
    finally:
        kind.delete_jobs("mrjob")

    inline = [sys.executable, job, "--no-conf", "--runner=inline", *job_args, folder / "in"]
    theirs = subprocess.check_output(inline, cwd=project.folder, text=True).splitlines()
    assert lines_in(folder / "out") == theirs == ['"dog"']
