import errno
import json
import socket
import subprocess
import sys

import pytest

import mrkube
from mrkube.model.errors import Unreachable
from mrkube.page.address import Address
from mrkube.page.server import serve_in_background
from mrkube.page.snapshot import snapshot_of
from tests.page import stories
from tests.page.asking import get


@pytest.fixture(scope="module")
def address():
    snapshot = snapshot_of(stories.eventful().scheduler.statuses.view("job"))
    serve_in_background(address := Address.take(), lambda: snapshot)
    return address


def test_it_listens_on_loopback_only(address):
    assert address.listener.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9", "127.0.0.1:8080", "[::1]:80"])
def test_loopback_is_answered_under_any_port(address, host):
    assert json.loads(get(f"{address.url}snapshot.json", Host=host).body)["name"] == "job"


@pytest.mark.parametrize(
    "host", ["", "example.com", "localhost.example.com", "127.0.0.1.example.com:80", "a@localhost"]
)
@pytest.mark.parametrize("name", ["", "snapshot.json"])
def test_any_other_host_is_refused(address, host, name):
    assert get(address.url + name, Host=host).status == 403


@pytest.mark.parametrize("path", ["", "snapshot.json", "{short}/", "{token}0/", "{token}/page.css"])
def test_only_the_whole_token_opens_it(address, path):
    root = address.url.removesuffix(f"{address.token}/")
    answer = get(root + path.format(token=address.token, short=address.token[:-1]))
    assert answer.status == 404 and address.token.encode() not in answer.body


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
def test_it_is_read_only(address, method):
    assert get(address.url, method).status == 501


def test_a_caller_that_says_nothing_holds_up_no_other(address):
    with socket.create_connection(address.listener.getsockname()):
        assert get(address.url).status == 200


def test_with_nothing_to_show_it_says_why_and_has_the_browser_ask_again():
    def source():
        raise Unreachable("<b>no pods</b>")

    serve_in_background(address := Address.take(), source)
    answer = get(address.url)
    assert (answer.status, answer.body, answer.headers["Refresh"]) == (503, b"<b>no pods</b>", "2")
    assert answer.headers.get_content_type() == "text/plain"


def test_a_job_runs_where_there_is_no_loopback(project, monkeypatch):
    def refuse(address):
        raise OSError(errno.EADDRNOTAVAIL, "Cannot assign requested address")

    monkeypatch.setattr(socket, "create_server", refuse)
    monkeypatch.chdir(project.folder)
    project.inputs("a\n")
    mrkube.run(project.job("def mapper(path, line): yield line, 1"), workers=1)
    assert project.lines() == ["a\t1"] and (project.out / "_report.html").exists()


def test_no_http_server_is_imported_until_somebody_connects():
    code = "import sys, mrkube.coordinator.server, mrkube.cli.app; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "mrkube.page.server" in modules and "http.server" not in modules
