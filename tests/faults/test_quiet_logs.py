"""When all goes well, no log has a traceback or a complaint."""

import re

import pytest

ORDINARY = re.compile(r"\S+ \S+ (made credentials|listening|registered|job \w+:|cannot reach the) ")


@pytest.mark.parametrize("first", ["coordinator", "workers", "all"])
def test_a_cluster_runs_a_job_and_is_stopped(project, cluster, first):
    project.inputs("a", "b", "c")
    project.job("", {"reducer": "count"})
    workers = [cluster.add_worker(), cluster.add_worker()]
    cluster.submit("test.yaml", "--wait")
    servers = [cluster.coordinator, *workers]
    for group in {"coordinator": servers[:1], "workers": workers, "all": []}[first], servers:
        for server in group:
            server.process.terminate()
        for server in group:
            server.ends()
    for server in servers:
        assert all(map(ORDINARY.match, server.stderr.splitlines())), server.stderr
