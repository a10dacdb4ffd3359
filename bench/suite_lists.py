"""How soon a changed list is in force, and what that costs requests."""

import contextlib
import http.client
import statistics
import time
from typing import Callable, Iterator

from harness import EASYLIST, wait_for
from harness.lists import blocks, host_rules, replace
from harness.nginx import Nginx, proxy_configuration

from . import Row

EDITS = 7


class Prober:
    """Times requests that a rule blocks, on one connection."""

    def __init__(self, server: Nginx) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", server.port)
        self.waits: list[float] = []

    def ask(self) -> None:
        started = time.perf_counter()
        self.connection.request("GET", "http://host0.bulk.test/")
        reply = self.connection.getresponse()
        reply.read()
        self.waits.append(time.perf_counter() - started)
        assert reply.status == 403

    def close(self) -> None:
        self.connection.close()


def delay(
    server: Nginx, prober: Prober, name: str, edit: Callable[[str], object]
) -> float:
    """The median milliseconds from an edit until its rule blocks."""
    delays = []
    for n in range(EDITS):
        host = f"{name}{n}.test"
        started = time.perf_counter()
        edit(f"||{host}^")
        while not blocks(server, host):
            time.sleep(0.002)
            prober.ask()
        delays.append(time.perf_counter() - started)
    return statistics.median(delays) * 1000


def measure(bulk: int) -> Iterator[Row]:
    text = host_rules(bulk)
    lists = "".join(
        f"adblock_list {name} {EASYLIST / name}.txt;"
        for name in ("easylist", "easyprivacy")
    )
    with Nginx() as server:
        server.configure(
            proxy_configuration(
                9, lists + "adblock_list bulk bulk.txt;", lists="*"
            ),
            files={"local.txt": "", "bulk.txt": text},
            log_level="crit",
        ).start()
        wait_for(server.workers)
        rules = server.api("/api/lists")["image"]["rules"]
        size = f"{round(rules, -4):,} rules"

        def save(rule: str) -> None:
            replace(server.dir / "bulk.txt", text + rule)

        def add(rule: str) -> None:
            server.api("/api/lists/local/rules", "POST", {"add": [rule]})

        with contextlib.closing(Prober(server)) as prober:
            saved = delay(server, prober, "saved", save)
            worst = statistics.quantiles(prober.waits, n=100)[-1] * 1000
            yield Row(f"a saved file is in force, {size}", saved, "ms")
            yield Row(f"p99 of requests meanwhile, {size}", worst, "ms")
            added = delay(server, prober, "added", add)
            yield Row(f"an API edit is in force, {size}", added, "ms")


def run() -> Iterator[Row]:
    for bulk in 200_000, 1_900_000:
        yield from measure(bulk)
