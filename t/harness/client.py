"""Small HTTP clients, which connect to loopback only."""

import http.client
import json
import socket
from dataclasses import dataclass

TIMEOUT = 30


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)


def request(port, target, method="GET", headers=(), body=None, source=None):
    """One request on a new connection, from the loopback address source."""
    connection = http.client.HTTPConnection(
        "127.0.0.1", port, TIMEOUT, source and (source, 0)
    )
    try:
        connection.request(method, target, body, dict(headers))
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def dial(port, source=None):
    return socket.create_connection(
        ("127.0.0.1", port), TIMEOUT, source and (source, 0)
    )


def read_head(sock):
    """Read a response head and not a byte more; the body is left empty."""
    with sock.makefile("rb", buffering=0) as stream:
        status = int(stream.readline().split()[1])
        return Reply(status, http.client.parse_headers(stream), b"")


def connect(port, authority, headers=(), source=None):
    """Send a CONNECT. Returns (reply, socket); a refusal has its body."""
    sock = dial(port, source)
    fields = {"Host": authority, **dict(headers)}
    lines = [f"CONNECT {authority} HTTP/1.1"]
    lines += [f"{name}: {value}" for name, value in fields.items()]
    sock.sendall("\r\n".join(lines + ["", ""]).encode())
    reply = read_head(sock)
    if reply.status != 200:
        with sock.makefile("rb") as stream:
            reply.body = stream.read(int(reply.headers["Content-Length"] or 0))
    return reply, sock
