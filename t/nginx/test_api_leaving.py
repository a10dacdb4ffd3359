"""Clients that leave while a thread or a timer is busy with their call."""

import json
import socket
import struct

import h2.connection
import pytest
from harness import client, wait_for

RULES = "".join(f"||a{n}.test^$nonsense\n" for n in range(5000))
CONFIGURATION = """
    adblock_list local local.txt editable;
    access_log calls.log;
    server {
        listen 127.0.0.1:@STATUS@;
        listen 127.0.0.1:@PORT@ http2;
        location / { adblock_status; }
    }
"""
GETS = "/api/lists/local/skipped", "/api/urls.csv", "/metrics", "/api/summary"


def calls(rounds):
    for n in range(rounds):
        edit = json.dumps({"add": [f"||b{n}.test^"]}).encode()
        yield "POST", "/api/lists/local/rules", edit
        yield from (("GET", path, b"") for path in GETS)


def http1(server, method, path, body):
    sock = client.dial(server.status_port)
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\n"
    sock.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
    return sock


def http2(server, method, path, body, cancel=False):
    """Returns once nginx has read all, as its answer to a ping shows."""
    sock = client.dial(server.port)
    peer = h2.connection.H2Connection()
    peer.initiate_connection()
    fields = {":method": method, ":path": path, ":scheme": "http"}
    peer.send_headers(1, [*fields.items(), (":authority", "localhost")])
    peer.send_data(1, body, end_stream=True)
    if cancel:
        peer.reset_stream(1)
    peer.ping(b"all read")
    sock.sendall(peer.data_to_send())
    with sock.makefile("rb", buffering=0) as stream:
        seen = b""
        while b"all read" not in seen:
            seen += stream.read(4096) or pytest.fail("nginx hung up")
    return sock


def http2_cancelled(*call):
    return http2(*call, cancel=True)


@pytest.mark.parametrize("ask", [http1, http2, http2_cancelled])
@pytest.mark.parametrize("reset", [False, True])
def test_every_call_ends_when_its_client_has_left(nginx, ask, reset):
    server = nginx(CONFIGURATION, files={"local.txt": RULES})
    log = server.dir / "calls.log"
    for call in calls(4):
        with ask(server, *call) as sock:
            linger = struct.pack("ii", reset, 0)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)

    wait_for(lambda: log.read_text().count("\n") == 20)
    assert server.api("/api/lists/local/skipped")["total"] == 5000

    # A request that had leaked would keep the old worker, or raise an alert.
    old = server.workers()
    server.reload()
    wait_for(lambda: not set(old) & set(server.workers()))
