"""A real redis-server on loopback, and nginx nodes that share it."""

import contextlib
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from . import COMMAND, free_port, wait_for
from .nginx import Nginx, proxy_configuration

PASSWORD = "s3cr3t-Sesame"
PREFIX = "adblock:1:"


class Redis:
    """Asks for PASSWORD, and saves only when it is told to."""

    def __init__(self):
        self.dir = Path(tempfile.mkdtemp(prefix="ngx-adblock-redis-"))
        self.port = free_port()
        self.socket = self.dir / "redis.sock"
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}"
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port)]
            + ["--unixsocket", self.socket, "--dir", self.dir, "--save", ""]
            + ["--requirepass", PASSWORD],
            stdout=subprocess.DEVNULL,
        )
        wait_for(lambda: self("PING") == "PONG")

    def __call__(self, *command, last=None, database=0):
        """The output of a command, whose last argument may be bytes."""
        done = subprocess.run(
            ["redis-cli", "-s", self.socket, "-n", str(database)]
            + ["--no-auth-warning", "-a", PASSWORD]
            + ["-x"] * (last is not None)
            + [str(word) for word in command],
            input=last or b"",
            capture_output=True,
        )
        return done.stdout.decode("latin-1").removesuffix("\n")

    def publish(self, key, text, *options):
        subprocess.run(
            [COMMAND, "publish", "--redis", self.url, key, "-", *options],
            input=text.encode(),
            stdout=subprocess.DEVNULL,
            check=True,
        )

    def version(self, key):
        return int(self("HGET", f"{PREFIX}list:{key}", "version") or 0)

    @contextlib.contextmanager
    def frozen(self):
        """Connections are accepted, and never answered."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        shutil.rmtree(self.dir, ignore_errors=True)


def configure(node, url, options="", http="", state=True, dns=9, **more):
    """A proxy on the editable lists "local" and "shared", at redis:rules."""
    http += f"""
        adblock_list shared redis:rules editable;
        adblock_redis {url} {options};
        {"adblock_state_path @DIR@/state;" if state else ""}
    """
    return node.configure(
        proxy_configuration(dns, http, lists="*"),
        files={"local.txt": ""},
        **more,
    )


def link(node):
    """How a node stands with Redis."""
    return node.api("/api/fleet")["redis"]


def names(node):
    return [entry["name"] for entry in node.api("/api/fleet")["nodes"]]


def total(node):
    """The requests of the whole fleet, as a node sees them."""
    return node.api("/api/summary?scope=fleet")["requests"]


@pytest.fixture
def redis(stack):
    return stack.enter_context(contextlib.closing(Redis()))


@pytest.fixture
def fleet(redis, stack, dns):
    """fleet(count, ...) starts nodes, see configure(), and lets them join."""

    def make(count, url=redis.url, **options):
        nodes = [stack.enter_context(Nginx()) for _ in range(count)]
        for node in nodes:
            configure(node, url, dns=dns.port, **options).start()
        for node in nodes:
            wait_for(lambda: link(node)["connected"])
        return nodes

    return make
