"""Who the server lets in."""

import http.client
import os
import socket
from pathlib import Path

import pytest
from playwright.sync_api import expect
from typed_rows import add_run, row

from reports import ReportError
from reports.screens.server import listen

UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
UPGRADE["Sec-WebSocket-Key"] = "MDEyMzQ1Njc4OWFiY2RlZg=="


def get(server, path="/", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request("GET", path, headers=headers)
    answer = connection.getresponse()
    connection.close()
    return answer


@pytest.fixture
def cookie(server):
    return get(server, server.printed.removeprefix(server.address)).getheader("Set-Cookie")


def test_nothing_is_answered_without_the_token(server, cookie):
    name, signed_in = cookie.partition("=")[0], {"Cookie": cookie.partition(";")[0]}
    for path in ("/", "/sql?query=from+files", "/?token=", "/?token=%C3%A9", "/media/a.csv"):
        assert get(server, path).status == 403
    assert get(server, Cookie=f"{name}=guess").status == 403
    assert get(server, "/_stcore/stream", **UPGRADE).status == 403
    assert get(server, "/_stcore/stream", **UPGRADE, **signed_in).status == 101
    assert get(server, "/attention?snippet=" + "%F0%9F%98%80" * 20_000, **signed_in).status == 200


def test_the_token_leaves_the_address_and_only_its_owner_can_read_it(server, cookie):
    token = server.printed.partition("token=")[2]
    assert get(server, f"/depth?run=a&token={token}").getheader("Location") == "/depth?run=a"
    assert get(server, f"//elsewhere.example?token={token}").getheader("Location")[:2] != "//"
    assert "HttpOnly" in cookie
    [file] = Path(os.environ["XDG_STATE_HOME"], "depthlens").iterdir()
    assert (file.read_text().strip(), file.stat().st_mode & 0o77) == (token, 0)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "reports.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://reports.example"}, 403),
    ],
)
def test_only_local_names_are_answered(server, cookie, headers, status):
    assert get(server, Cookie=cookie.partition(";")[0], **headers).status == status


def test_an_open_page_and_its_downloads_outlive_a_restart(server, served, visit):
    add_run(served, {("go", "restarted"): [row()]}, "restarted")
    page = visit("sql", run="restarted", query="select count(*) from runs where run like 'rest%'")
    server.__exit__()
    add_run(served, {("go", "restarted"): [row()]}, "restarted-too")
    server.__enter__()
    expect(page.locator(".dl-table td")).to_have_text("2")
    # The button comes after the table, and until then it is the old server's.
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert Path(download.value.path()).read_text().split()[-1] == "2"


def test_it_listens_on_loopback_and_names_a_busy_port():
    with listen(0) as taken:
        host, port = taken.getsockname()
        assert (taken.family, host) == (socket.AF_INET, "127.0.0.1")
        with pytest.raises(ReportError, match=f"port {port}: address already in use.*--port"):
            listen(port)
