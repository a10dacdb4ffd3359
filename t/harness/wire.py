"""Bare sockets, for tests that play both the client and the origin."""

import contextlib
import http.client
import socket
import struct
import threading
from pathlib import Path

import pytest

from . import client, free_port

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


class End:
    """One end of a connection. It never reads ahead."""

    def __init__(self, sock):
        self.sock = sock
        sock.settimeout(client.TIMEOUT)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, data):
        self.sock.sendall(data.encode() if isinstance(data, str) else data)
        return self

    def read(self, size):
        data = bytearray()
        while len(data) < size:
            piece = self.sock.recv(size - len(data))
            assert piece, f"closed after {bytes(data[-200:])!r}"
            data += piece
        return bytes(data)

    def until(self, mark):
        data = b""
        while not data.endswith(mark):
            ahead = self.sock.recv(1 << 16, socket.MSG_PEEK)
            assert ahead, f"closed after {data[-200:]!r}"
            found = (data + ahead).find(mark)
            end = found + len(mark) - len(data) if found >= 0 else len(ahead)
            data += self.read(end)
        return data

    def head(self):
        """The lines of the next head."""
        return self.until(b"\r\n\r\n").decode("latin-1").split("\r\n")[:-2]

    def reply(self, method="GET"):
        """The next response, whole. Nothing may follow it yet."""
        response = http.client.HTTPResponse(self.sock, method=method)
        response.begin()
        return client.Reply(response.status, response.headers, response.read())

    def rest(self):
        """All until the other end closes, or resets."""
        data = bytearray()
        with contextlib.suppress(ConnectionResetError):
            while piece := self.sock.recv(1 << 20):
                data += piece
        return bytes(data)

    def half_close(self):
        self.sock.shutdown(socket.SHUT_WR)

    def reset(self):
        linger = struct.pack("ii", 1, 0)
        self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        self.close()

    def close(self):
        self.sock.close()


class Listener:
    """A port whose connections the test accepts itself."""

    def __init__(self, stack, address="127.0.0.1", port=None, backlog=128):
        self.stack = stack
        self.port = port or free_port()
        self.authority = f"site.test:{self.port}"
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self.sock = stack.enter_context(
            socket.create_server(
                (address, self.port), family=family, backlog=backlog
            )
        )
        self.sock.settimeout(client.TIMEOUT)

    def accept(self):
        return End(self.stack.enter_context(self.sock.accept()[0]))

    def has_caller(self):
        self.sock.setblocking(False)
        try:
            self.accept()
        except BlockingIOError:
            return False
        finally:
            self.sock.settimeout(client.TIMEOUT)
        return True

    def request(self, method="GET", path="/", *fields):
        """The head of a proxy request for this port."""
        lines = [f"{method} http://{self.authority}{path} HTTP/1.1"]
        return "\r\n".join(
            [*lines, f"Host: {self.authority}", *fields, "\r\n"]
        )

    def connect(self):
        """The head of a CONNECT to this port."""
        return f"CONNECT {self.authority} HTTP/1.1\r\nHost: site.test\r\n\r\n"


class Wire:
    """Makes ends and listeners, which are closed when the test ends."""

    def __init__(self, stack):
        self.stack = stack

    def dial(self, server):
        return End(self.stack.enter_context(client.dial(server.port)))

    def listen(self, address="127.0.0.1", port=None):
        if ":" in address and not has_ipv6():
            pytest.skip("this machine has no IPv6 loopback")
        return Listener(self.stack, address, port)

    def black_hole(self, address="127.0.0.1", port=None):
        """A port that leaves connections unanswered: its queue is full."""
        hole = Listener(self.stack, address, port, backlog=0)
        self.stack.enter_context(
            socket.create_connection((address, hole.port))
        )
        return hole

    def tunnel(self, server, site):
        """The two ends of an open tunnel."""
        near = self.dial(server).send(site.connect())
        far = site.accept()
        assert near.head() == ["HTTP/1.1 200 Connection established"]
        return near, far

    def background(self, function, *arguments):
        thread = threading.Thread(target=function, args=arguments, daemon=True)
        thread.start()
        return thread


def flood(end, letter):
    """Send one letter until the connection breaks."""
    with contextlib.suppress(OSError):
        while True:
            end.send(letter * (1 << 16))


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def descriptors(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def private_memory(pid):
    """The bytes that a process holds for itself alone."""
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith("RssAnon:"):
            return int(line.split()[1]) * 1024
    raise LookupError("RssAnon")


@pytest.fixture
def wire(stack):
    return Wire(stack)


@pytest.fixture
def site(wire):
    return wire.listen()
