"""Squid as a peer: one process, with no cache and no log."""

import contextlib
import os
import shutil
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from harness import free_port, wait_for

COMMON = """
http_access allow all
hosts_file {home}/hosts
dns_nameservers 127.0.0.1
cache deny all
access_log none
cache_log /dev/null
pid_filename none
pinger_enable off
visible_hostname bench.test
max_filedescriptors 16384
shutdown_lifetime 0 seconds
"""


@dataclass
class Squid:
    port: int
    pid: int


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def squid(home: Path, configuration: str) -> Iterator[Squid]:
    """Run Squid on a text in which {port} and {home} are filled in.

    What the text does not deny is allowed. Names come from home/hosts.
    """
    port = free_port()
    conf = home / "squid.conf"
    conf.write_text((configuration + COMMON).format(port=port, home=home))
    program = shutil.which("squid", path=f"{os.defpath}:/usr/sbin") or "squid"
    command = [program, "-N", "-n", f"b{port}", "-f", str(conf)]
    with subprocess.Popen(command) as process:
        try:
            wait_for(
                lambda: process.poll() is not None or listening(port), 120
            )
            assert process.poll() is None, "Squid did not start"
            yield Squid(port, process.pid)
        finally:
            process.terminate()
