"""The command, and who can reach the app that it starts."""

import http.client
import json
import socket
import sys
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest

import limen
from limen.cli.main import main


def request(app, path=None, body=None, **headers):
    """The status and body of one request. It always goes to the app's own socket."""
    address = urlsplit(app.address)
    path = path if path and path.startswith("/") else address.path + (path or "")
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with closing(http.client.HTTPConnection(address.hostname, address.port)) as connection:
        method = "POST" if body or "Content-Length" in headers else "GET"
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_a_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "waitress", None)
    assert main(["app", "--no-browser"]) == 1
    assert 'pip install "limen[app]"' in capsys.readouterr().err


def test_a_port_in_use_is_explained(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["app", "--no-browser", "--port", str(taken.getsockname()[1])]) == 2
    assert "another program has it" in capsys.readouterr().err


@pytest.mark.slow
def test_only_loopback_the_token_and_its_own_pages_are_served(own_app):
    listening = psutil.Process(own_app.process.pid).net_connections()
    assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
    port = urlsplit(own_app.address).port
    assert request(own_app)[0] == request(own_app, Host=f"localhost:{port}")[0] == 200
    for path in ("/", "/wrong/", "/static/case.js", "/%C3%A9/"):
        assert request(own_app, path)[0] == 403
    assert request(own_app, Host=f"elsewhere.test:{port}")[0] == 403
    for origin, status in [(f"127.0.0.1:{port}", 200), ("elsewhere.test", 403), ("127.0.0.1", 403)]:
        assert request(own_app, "case/sheet", "{}", Origin=f"http://{origin}")[0] == status
    # No body is sent, so the answer can only come from the header.
    assert request(own_app, "tables?name=a.csv", Content_Length="50000001")[0] == 413


@pytest.mark.slow
def test_a_killed_app_leaves_no_upload_and_no_job(own_app):
    table = limen.datasets.auricular_simulated().sample(50_000, replace=True, random_state=1)
    _, opened = request(own_app, "tables?name=reference.csv", table.to_csv(index=False))
    entries = json.dumps({"table": json.loads(opened)["key"]})
    assert "job" in json.loads(request(own_app, "reference/start", entries)[1])
    children = psutil.Process(own_app.process.pid).children(recursive=True)
    own_app.process.kill()
    assert children
    left = psutil.wait_procs(children, timeout=120)[1]
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []
    assert list(own_app.temporary.iterdir()) == []
