"""A web server on loopback that remembers what it was asked."""

import http.client
import http.server
import socket
import threading
from dataclasses import dataclass

from . import free_port


@dataclass
class Request:
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes
    peer: tuple


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.serve
        raise AttributeError(name)

    def log_message(self, *arguments):
        pass

    def read_body(self):
        if not self.headers["Transfer-Encoding"]:
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline().split(b";")[0], 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        http.client.parse_headers(self.rfile)
        return b"".join(chunks)

    def serve(self):
        target = self.requestline.split()[1]
        request = Request(
            self.command,
            target,
            self.headers,
            self.read_body(),
            self.client_address,
        )
        self.server.requests.append(request)
        page = self.server.pages.get(target.partition("?")[0], "origin\n")
        if callable(page):
            page(self, request)
        elif isinstance(page, tuple):
            self.reply(*page)
        else:
            self.reply(page)

    def reply(self, body, content_type="text/plain", status=200, headers=()):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", len(body))
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


class Origin(http.server.ThreadingHTTPServer):
    """.pages maps a path to a body, to the arguments of Handler.reply(), or to
    a function (handler, request); any other path answers "origin". .requests
    lists what arrived. tls is an ssl.SSLContext."""

    request_queue_size = 256

    def __init__(self, address="127.0.0.1", port=None, tls=None):
        if ":" in address:
            self.address_family = socket.AF_INET6
        self.port = port or free_port()
        self.scheme = "https" if tls else "http"
        self.pages = {}
        self.requests = []
        super().__init__((address, self.port), Handler)
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(
            target=self.serve_forever, args=(0.02,), daemon=True
        ).start()

    def server_bind(self):
        """Bind, without the base class's reverse look-up."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)

    def handle_error(self, request, address):
        """Clients that leave early are part of many tests."""

    def url(self, path="/", host="site.test"):
        return f"{self.scheme}://{host}:{self.port}{path}"

    @property
    def targets(self):
        return [request.target for request in self.requests]

    def close(self):
        self.shutdown()
        self.server_close()
