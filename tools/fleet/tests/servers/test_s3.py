"""What holds only of S3, against SeaweedFS and against mock servers that fail."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from servers import KEY_ID, SECRET, Seaweed
from shell import Shell, finish, seen

Mock = tuple[str, list[str]]


@contextmanager
def serving(handler: type[BaseHTTPRequestHandler]) -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def mock() -> Iterator[Mock]:
    """The address of a server that fails every request and quotes it, and the requests so far."""
    requests: list[str] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            requests.append(self.path)
            self.send_error(503, explain=str(self.headers))

        do_PUT = do_GET

    with serving(Handler) as address:
        yield address, requests


def test_without_credentials_no_request_is_sent(shell: Shell, mock: Mock) -> None:
    address, requests = mock
    shell.make("a.mem", [seen(1)])
    # Through the proxy, a request for any address at all would come to the mock.
    names = "AWS_ENDPOINT_URL AWS_METADATA_ENDPOINT AWS_CONTAINER_CREDENTIALS_FULL_URI HTTP_PROXY HTTPS_PROXY"
    variables = dict.fromkeys(names.split(), address)
    for half in ({}, {"AWS_ACCESS_KEY_ID": KEY_ID}, {"AWS_SECRET_ACCESS_KEY": SECRET}):
        assert "no credentials" in shell.fails("sync", "push", "a.mem", "s3://fleet", **variables, **half)
    assert requests == []


def test_retries_are_bounded_and_a_refusal_shows_no_token(shell: Shell, mock: Mock) -> None:
    address, requests = mock
    keys = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_SESSION_TOKEN": "token-0123456789"}
    said = shell.fails("sync", "robots", "s3://fleet", AWS_ENDPOINT_URL=address, **keys)
    assert "503" in said and len(requests) == 6
    assert not any(key in said for key in keys.values())


def test_an_upload_that_fails_after_a_long_time_is_tried_again(shell: Shell) -> None:
    uploads: list[str] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"<ListBucketResult></ListBucketResult>")

        def do_PUT(self) -> None:
            uploads.append(self.path)
            self.rfile.read(int(self.headers["Content-Length"]))
            if len(uploads) == 1:
                # As long as a part takes at 1.5 Mbit/s.
                time.sleep(45)
            self.send_error(503 if len(uploads) == 1 else 403)

    shell.make("a.mem", [seen(1)])
    with serving(Handler) as address:
        keys = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_ENDPOINT_URL": address}
        assert "403" in shell.fails("sync", "push", "a.mem", "s3://fleet", "--robot", "slow", **keys)
    assert len(uploads) == 2


def test_a_whole_push_fails_if_it_cannot_remove_what_was_forgotten(seaweed: Seaweed, shell: Shell) -> None:
    class Handler(BaseHTTPRequestHandler):
        """Passes requests on to the server, as a bucket would answer that allows no deleting."""

        def do_GET(self) -> None:
            with closing(HTTPConnection(seaweed.endpoint.removeprefix("http://"))) as server:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                server.request(self.command, self.path, body, dict(self.headers))
                reply = server.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    if name != "Transfer-Encoding":
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.read())

        do_PUT = do_GET

        def do_DELETE(self) -> None:
            self.send_error(403)

    shell.make("a.mem", [seen(1), seen(2)])
    push = ("sync", "push", "a.mem", "s3://fleet/purged", "--robot", "a", "--whole")
    shell.run(*push)
    shell.run("forget", "a.mem", 1)
    with serving(Handler) as address:
        assert "older files remain" in shell.fails(*push, AWS_ENDPOINT_URL=address)
    shell.run(*push)
    assert seaweed.curl("fleet?prefix=purged%2Frobot").stdout.count(b".parquet</Key>") == 1


def test_a_missing_bucket_is_named(seaweed: Seaweed, shell: Shell) -> None:
    shell.make("a.mem", [seen(1)])
    for command in [("push", "a.mem"), ("pull", "new.mem")]:
        said = shell.fails("sync", *command, "s3://absent/fleet")
        assert "NoSuchBucket" in said and "s3://absent" in said


def test_listings_go_past_their_first_page(seaweed: Seaweed, shell: Shell) -> None:
    shell.make("a.mem", [seen(1)])
    url = "s3://fleet/crowd"
    shell.run("sync", "push", "a.mem", url, "--robot", "z")
    # A page has 1,000 names at most, and these come before the robot's folder and its pushes.
    for names in ("robot%3Dr[0001-1100]/other", "robot%3Dz/0-other-[0001-1100]"):
        assert seaweed.curl(f"fleet/crowd/{names}", "-X", "PUT", "-d", "").returncode == 0
    robots = finish(shell.start("sync", "robots", url))
    assert (len(robots), robots[-1]["robot"]) == (1101, "z")
    shell.remember("a.mem", [seen(2)])
    assert shell.run("sync", "push", "a.mem", url)["push"] == 2
    shell.assert_restores("a.mem", url, "z")
