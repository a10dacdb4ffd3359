"""Filtering inside HTTPS, beside Squid's ssl_bump.

Both proxies have one process, the same authority, no log and no cache, and
verify the same origin. Ours matches EasyList and EasyPrivacy and keeps its
statistics; Squid has no rules. Figures are CPU time, helpers included.
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from harness import EASYLIST, tls
from harness.nginx import Nginx

from . import Row, process_cpu
from .squid import squid

HOSTS = 200
BUSY_HOSTS = 2
REQUESTS = 20000

ORIGIN = """
server {
    listen 127.0.0.1:@PORT@ ssl;
    ssl_certificate site.pem;
    ssl_certificate_key site.pem;
    ssl_protocols TLSv1.2 TLSv1.3;
    keepalive_requests 1000000;
    return 200 "%s";
}
""" % (
    "x" * 1024
)

OURS = f"""
adblock_list easylist {EASYLIST}/easylist.txt;
adblock_list easyprivacy {EASYLIST}/easyprivacy.txt;
adblock_stats 32m;
server {{
    listen 127.0.0.1:@PORT@;
    adblock_proxy on;
    adblock easylist easyprivacy;
    adblock_hosts hosts;
    adblock_allow_to 127.0.0.1;
    %s
}}
"""

SQUID = """
http_port 127.0.0.1:{port} ssl-bump generate-host-certificates=on \
    tls-cert={home}/ca.crt tls-key={home}/ca.key
sslcrtd_program /usr/lib/squid/security_file_certgen
tls_outgoing_options cafile={home}/origins.crt
acl first at_step SslBump1
ssl_bump peek first
ssl_bump bump all
"""


@dataclass
class Proxy:
    port: int
    pid: int
    ca: Path

    def cpu(self) -> float:
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children")
        pids = [self.pid, *map(int, children.read_text().split())]
        return sum(map(process_cpu, pids))

    def cost(self, urls: str, count: int, *options: str) -> float:
        """Microseconds of CPU for each of the URLs of a curl pattern."""
        before = self.cpu()
        done = subprocess.run(
            ["curl", "-qsS", "--noproxy", "", "-x", f"127.0.0.1:{self.port}"]
            + ["--cacert", str(self.ca), "--no-sessionid", "-o", "/dev/null"]
            + ["--curves", "X25519"]  # as browsers offer
            + ["-w", "%{http_code} %{size_download}\n", *options, urls],
            stdout=subprocess.PIPE,
            check=True,
        )
        spent = self.cpu() - before
        assert done.stdout == b"200 1024\n" * count, done.stdout[:200]
        return spent / count * 1e6


def costs(proxy: Proxy, port: int, version: str) -> list[float]:
    """The cost of a new host, a new connection, and a request."""
    every = f"https://h[1-{HOSTS}].site.test:{port}/"
    each = REQUESTS // BUSY_HOSTS
    busy = f"https://h[1-{BUSY_HOSTS}].site.test:{port}/item/[1-{each}]"
    parallel = ("--parallel", "--parallel-max", "8", "--no-progress-meter")
    return [
        proxy.cost(every, HOSTS, version),
        proxy.cost(every, HOSTS, version),
        proxy.cost(busy, REQUESTS, version, *parallel),
    ]


def run() -> Iterator[Row]:
    web_ca = tls.Certificate()
    site = web_ca.issue("*.site.test")
    directives, files = tls.interception(web_ca)
    files["hosts"] = "".join(
        f"127.0.0.1 h{n}.site.test\n" for n in range(1, HOSTS + 1)
    )

    with Nginx() as origin, Nginx() as nginx:
        origin.configure(ORIGIN, files={"site.pem": site.pem + site.key_pem})
        origin.start()
        nginx.configure(OURS % directives, files=files).start()
        nginx.get("/ca.crt")
        proxy = Proxy(nginx.port, nginx.workers()[0], nginx.dir / "ca.crt")
        ours = costs(proxy, origin.port, "--http1.1")
        http2 = costs(proxy, origin.port, "--http2")
        with squid(nginx.dir, SQUID) as peer:
            proxy = Proxy(peer.port, peer.pid, proxy.ca)
            theirs = costs(proxy, origin.port, "--http1.1")

    name = "Squid, ssl_bump"
    yield Row("A request inside HTTPS", ours[2], "µs", name, theirs[2], 2)
    yield Row("The same, ours over HTTP/2", http2[2], "µs", name, theirs[2], 2)
    yield Row(
        "A host's first connection: certificate, two handshakes, a request",
        *(ours[0], "µs", name, theirs[0]),
    )
    yield Row(
        "A later connection: a full handshake and a request",
        *(ours[1], "µs", name, theirs[1]),
    )
