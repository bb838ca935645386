"""What the commands say about where a job's page is."""

from click.testing import CliRunner

from mrkube.cli.app import app
from mrkube.cli.cluster import Cluster
from mrkube.model.errors import Unreachable
from mrkube.model.messages import JobStatus, Phase


def test_a_run_names_its_saved_page_and_a_refused_one_names_none(project):
    project.inputs("a\n")
    project.job("def mapper(path, line): yield line, 1")
    assert f"status page: {project.out}/_report.html\n" in project.run().ends().stderr
    project.job("def mapper(path, line): yield line, 2")
    refused = project.run()
    assert "already holds" in refused.fails(2)
    assert "status page" not in refused.stderr


def test_ui_given_an_output_names_the_file_to_open():
    result = CliRunner().invoke(app, ["ui", "out/mine"])
    assert result.exit_code == 2 and "out/mine/_report.html" in result.stderr


def test_ui_says_why_it_cannot_reach_a_running_job(monkeypatch):
    phases = iter([Phase.RUNNING, Phase.SUCCEEDED])

    class Jobs:
        def poll(self, job, wait_seconds=0):
            return JobStatus(id=job, name=job, phase=next(phases), output="out")

        def snapshot(self, job):
            raise Unreachable("a proxy is in the way")

    monkeypatch.setattr(Cluster, "connect", lambda cluster: Jobs())
    result = CliRunner().invoke(app, ["ui", "job"])
    assert result.exit_code == 0 and result.stdout.startswith("http://127.0.0.1:")
    assert "note: there is no page yet: a proxy is in the way" in result.stderr
