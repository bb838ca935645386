"""`mrkube submit`, `status`, `logs` and `ui`, as someone with a kubeconfig uses them."""

import json
import re
import shutil

import pytest

from tests.page.asking import get
from tests.project import wait_for

CODE = """
import mrkube, os, psutil, time

def mapper(path, line, *, gate):
    print("saw", line)
    mrkube.count("lines")
    while not os.path.exists(gate):
        if os.path.exists(f"{gate}-die-at-{line}"):
            os.remove(f"{gate}-die-at-{line}")
            *_, worker = (p for p in psutil.Process().parents() if "--advertise" in p.cmdline())
            worker.kill()
        time.sleep(0.1)
    yield int(line), 1
"""


@pytest.fixture
def script(kind, project):
    shutil.rmtree(folder := kind.data / "cli", ignore_errors=True)
    folder.mkdir()
    folder.chmod(0o777)
    (folder / "good").write_text("7\n")
    (folder / "bad").write_text("seven\n")
    project.write("cli.py", CODE)
    yield
    kind.delete_jobs("cli", "cli-bad")


def test_a_script_is_submitted_followed_and_explained(kind, script, mrkube, account):
    without_logs = account("no-logs", "--verb=get,list", "--resource=pods,mapreducejobs")
    common = "--claim", "data", "--workers", 1, "--arg", "gate=/data/cli/open", "--wait"
    good = mrkube("submit", "cli.py", "cli/good", "-o", "cli/out", *common)
    bad = mrkube("submit", "cli.py", "cli/bad", "-o", "cli/no", "--name", "cli-bad", *common)
    wait_for(lambda: good.stdout == "cli\n")
    following = mrkube("logs", "cli", "--follow")
    wait_for(lambda: "] saw 7\n" in following.stdout, 100)
    refused = [mrkube("logs", "cli", "--kubeconfig", without_logs, *f) for f in ([], ["-f"])]
    assert re.search(
        r"\] \[step 1, map 0, attempt \S+\] saw 7\n", mrkube("logs", "cli").ends().stdout
    )
    ui = mrkube("ui", "cli")
    address = wait_for(lambda: ui.stdout).strip()
    assert get(address).status == 200
    [step] = json.loads(get(f"{address}snapshot.json").body)["steps"]
    assert (step["maps"]["running"], step["maps"]["total"]) == (1, 1)
    (kind.data / "cli/open-die-at-7").touch()
    for command in refused:
        assert 'cannot get resource "pods/log"' in command.fails(2)
    wait_for(lambda: following.stdout.count("] saw 7\n") == 2)  # from the restarted container
    (kind.data / "cli/open").touch()

    good.ends()
    following.ends()
    assert "Succeeded; its page is saved as cli/out/_report.html" in ui.ends().stderr
    assert (kind.data / "cli/out/mr-out-0").read_text() == "7\t1\n"
    said = mrkube("status", "cli").ends().stdout
    assert said.startswith("cli: Succeeded, step 1/1, maps 1/1") and "  lines: 1\n" in said

    assert "cli/bad, line 1 ('seven'): ValueError" in bad.fails(1)
    wait_for(lambda: not kind.kubectl("get", "pods", "--selector=mrkube.io/job=cli-bad", "-oname"))
    assert b"saw seven" in (kind.data / "cli/no/_report.html").read_bytes()
    logs = mrkube("logs", "cli-bad").ends()
    assert logs.stdout == "saw seven\n" and "UserCodeError: step 1, map 0" in logs.stderr

    again = "submit", "cli.py", "cli/good", "-o", "cli/out"
    mistakes = {
        "already": mrkube(*again, *common),
        "--claim (spec.claimName) is required": mrkube(*again, "--arg", "gate=/"),
        "no job cli in the namespace other": mrkube("status", "cli", "-n", "other"),
        "cannot use the kubeconfig": mrkube("status", "cli", "--context", "other"),
    }
    for words, command in mistakes.items():
        assert words in command.fails(2)
