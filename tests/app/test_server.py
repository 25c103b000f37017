"""The guard, the limits and the command, on a server that the test starts."""

import http.client
import json
import signal
import stat
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from jeffreys.app.routes import MOST_UPLOADED_BYTES


def ask(server, path, method="GET", body=None, **headers):
    address = urlsplit(server.address)
    connection = http.client.HTTPConnection(address.netloc, timeout=60)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, path.replace("/TOKEN/", address.path), body, named)
    with connection.getresponse() as answer:
        return answer.status, answer.headers, answer.read()


@pytest.mark.parametrize("path", ["/", "/view/state", "/static/main.js", "/wrong/view/state"])
def test_nothing_is_served_without_the_token(server, path):
    status, _, body = ask(server, path)
    assert status == 403 and urlsplit(server.address).path.strip("/").encode() not in body


def test_a_foreign_host_or_origin_is_refused(server):
    own = urlsplit(server.address)
    state = ("/TOKEN/view/state", "POST", "{}")
    assert ask(server, *state, Origin=f"http://{own.netloc}")[0] == 200
    assert ask(server, *state, Host=f"other.invalid:{own.port}")[0] == 403
    for origin in ("http://other.invalid", f"http://127.0.0.1:{own.port + 1}", "null"):
        assert ask(server, *state, Origin=origin)[0] == 403


def test_it_listens_on_loopback_alone_and_sets_no_cookie(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
    _, headers, _ = ask(server, "/TOKEN/")
    assert "Set-Cookie" not in headers and headers["Referrer-Policy"] == "no-referrer"
    assert "default-src 'none'; script-src 'self';" in headers["Content-Security-Policy"]
    assert ask(server, "/TOKEN/static/../routes.py")[0] == 404


def test_the_page_follows_the_language_of_the_browser(server):
    assert b'<html lang="de">' in ask(server, "/TOKEN/", Accept_Language="de-AT,de;q=0.9")[2]


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(server):
    size = str(MOST_UPLOADED_BYTES + 1)
    _, _, body = ask(server, "/TOKEN/upload?name=a.csv&revision=0", "POST", Content_Length=size)
    assert "at most 1 GB" in json.loads(body)["problem"]["text"]


def test_a_refused_upload_leaves_nothing_behind(server):
    revision = server.post("view/state")["revision"]
    _, _, body = ask(server, f"/TOKEN/upload?name=bad.toml&revision={revision}", "POST", "x = 1")
    assert "not a study file" in json.loads(body)["problem"]["text"]
    assert not (server.home / "bad").exists()
    assert stat.S_IMODE(server.home.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("set_options", {"index": 5, "command": "ttest"}),
        ("set_options", {"index": 0, "command": "ttest", "values": {"t": {"a": None}}}),
        ("set_text", {"field": "format", "text": "2"}),
        ("set_text", {"field": "notes", "text": "x" * 300_000}),
        ("rearrange", {"order": [0, 0]}),
        ("set_data", {"file": "other.csv", "field": "where", "value": "1"}),
        ("set_column", {"file": "toothgrowth.csv", "column": "supp", "type": "numbers"}),
        ("remove_file", {"file": "toothgrowth.csv"}),
        ("add_example", {"name": "nothing"}),
        ("nothing", {}),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(server, teeth, name, body):
    server.edit("open_file", path=str(teeth))
    server.edit("add_analysis", command="ttest", values={"file": teeth.name})
    before = server.study.read_bytes()
    assert "Internal" not in server.edit(name, **body)["problem"]["text"]
    assert server.study.read_bytes() == before


def test_another_file_of_that_name_is_not_taken_for_the_study(server, teeth):
    (other := teeth.with_suffix(".toml")).write_text("mine = true\n")
    server.edit("open_file", path=str(teeth))
    server.edit("set_text", field="title", text="Teeth")
    assert server.study.name == "toothgrowth-2.toml" and other.read_text() == "mine = true\n"


def test_the_browser_is_not_given_the_token_and_ctrl_c_ends_all(start_server, tmp_path):
    given = tmp_path / "given"
    (browser := tmp_path / "browser").write_text(
        f"#!{sys.executable}\nimport sys\nopen({str(given)!r}, 'w').write(sys.argv[1])\n"
    )
    browser.chmod(0o700)
    server = start_server(env={"BROWSER": str(browser)})
    deadline = time.monotonic() + 60
    while not (given.exists() and given.read_text()) and time.monotonic() < deadline:
        time.sleep(0.05)
    page = Path(given.read_text().removeprefix("file://"))
    assert server.address in page.read_text() and urlsplit(server.address).path not in str(page)
    assert stat.S_IMODE(page.parent.stat().st_mode) == 0o700
    assert server.post("view/state")["study"] is None
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0 and not page.exists()


def test_the_command_refuses_what_it_cannot_serve(shell, server):
    assert "no file 'absent.csv'" in shell.error("app absent.csv")
    assert "Cannot serve on port" in shell.error(f"app --port {urlsplit(server.address).port}")
    assert "65535" in shell.error("app --port 70000")
    assert "--no-browser" in shell.text("app --help")


def test_a_study_beside_its_data_is_listed_on_the_start_page(server, teeth):
    server.edit("open_file", path=str(teeth))
    server.edit("set_text", field="title", text="Kept elsewhere")
    assert server.post("view/recent")["studies"][0]["path"] == str(teeth.with_suffix(".toml"))
