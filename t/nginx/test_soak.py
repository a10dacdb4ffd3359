"""Mixed traffic through edits, reloads and killed workers."""

import collections
import random
import re
import statistics
import time
from pathlib import Path

import pytest
from harness import EASYLIST, SANITIZE, wait_for
from harness.lists import replace
from harness.soak import Soak, Traffic, serve_pages
from harness.wire import descriptors, private_memory

GRACE = 2  # Seconds that an edit has to take effect.

Usage = collections.namedtuple("Usage", "kilobytes descriptors mappings")


def usage(*pids):
    maps = [Path(f"/proc/{pid}/maps").read_text() for pid in pids]
    return Usage(
        sum(map(private_memory, pids)) >> 10,
        sum(map(descriptors, pids)),
        sum(text.count("\n") for text in maps),
    )


def quarters(samples):
    """The median usage in each quarter of the samples."""
    size = max(len(samples) // 4, 1)
    return [
        Usage(*map(statistics.median_low, zip(*samples[at : at + size])))
        for at in range(0, len(samples) - size + 1, size)
    ]


def easylist():
    """Its text, and some hosts that it blocks with no exception."""
    path = EASYLIST / "easylist.txt"
    text = path.read_text() if path.exists() else "||ads.example^\n"
    exceptions = "\n".join(re.findall(r"^@@.*", text, re.M))
    hosts = re.findall(r"^\|\|([a-z][a-z0-9-]+\.[a-z]+)\^$", text, re.M)
    return text, [host for host in hosts[::500] if host not in exceptions]


class Editor:
    """Blocks and frees its hosts in turn."""

    def __init__(self, soak, traffic, name):
        self.soak = soak
        self.hosts = [f"{name}.site.test", f"{name}.plain.test"]
        self.blocked = set()
        self.delays = [0]
        for host in self.hosts:
            traffic.add_hosts([host], 200)

    def toggle(self, rng):
        self.began = time.monotonic()
        host = rng.choice(self.hosts)
        self.blocked ^= {host}
        self.soak.verdicts.fix(host, 403 if host in self.blocked else 200)
        return host

    def settle(self, host):
        """New workers may have started on the text before this edit."""
        grace = GRACE if self.soak.reloaded > self.began else 0
        self.soak.verdicts.settle(host, time.monotonic() + grace)

    def call(self, *request):
        """A call's JSON; it is made again if its worker is killed."""
        while True:
            with self.soak.visit(self.soak.server.status_port) as visit:
                return visit.call(*request).json()

    def await_verdict(self, host, saved):
        def in_force():
            verdict = self.call(f"/api/check?url=http://{host}/")["verdict"]
            return (verdict == "block") == (host in self.blocked)

        wait_for(in_force)
        self.delays.append(time.monotonic() - saved)
        self.settle(host)

    def edit_by_api(self, rng):
        host = self.toggle(rng)
        change = {"add" if host in self.blocked else "remove": [f"||{host}^"]}
        if self.call("/api/lists/local/rules", "POST", change)["in_force"]:
            self.settle(host)
        else:
            self.await_verdict(host, time.monotonic())
        self.soak.counts["edits by API"] += 1

    def edit_on_disk(self, rng):
        host = self.toggle(rng)
        save = rng.choice((replace, Path.write_text))
        # A reload reads a file as it is, even half written.
        with self.soak.reloading:
            save(
                self.soak.server.dir / "disk.txt",
                "||ads.site.test^\n"
                + "".join(f"||{name}^\n" for name in self.blocked),
            )
        self.await_verdict(host, time.monotonic())
        self.soak.counts["edits on disk"] += 1


def serving(server):
    """The two workers that accept connections."""

    def both():
        try:
            pids = [
                pid
                for pid in server.workers()
                if re.match(
                    rb"nginx: worker process *\0",
                    Path(f"/proc/{pid}/cmdline").read_bytes(),
                )
            ]
        except OSError:
            return None
        return len(pids) == 2 and pids

    return wait_for(both)


def upheaval(soak, rounds, pause):
    """Reloads and kills in turn. Gives the master's usage after each round."""
    rng, samples = random.Random(0), []
    for _ in range(rounds):
        time.sleep(pause)
        soak.reload()
        time.sleep(pause)
        soak.kill(rng.choice(serving(soak.server)))
        # The master holds two sockets for each worker, old ones included.
        master = usage(soak.server.process.pid)
        own = master.descriptors - 2 * len(soak.server.workers())
        samples.append(master._replace(descriptors=own))
    return samples


def calm(server, seconds):
    """Leaves the workers alone. Gives their usage over that time."""
    workers, samples = serving(server), []
    for _ in range(200):
        time.sleep(seconds / 200)
        samples.append(usage(*workers))
    assert wait_for(lambda: set(server.workers()) == set(workers))
    return samples


@pytest.mark.parametrize(
    "seconds, rounds",
    [(6, 2), pytest.param(1200, 40, marks=pytest.mark.slow)],
)
def test_verdicts_and_resources_hold_through_a_soak(
    decrypting, origin, website, seconds, rounds
):
    text, advertisers = easylist()
    server = decrypting(
        "||ads.plain.test^\n",
        http="""
            access_log access.log;
            adblock_state_path state;
            adblock_list easylist easylist.txt;
            adblock_list disk disk.txt;
        """,
        server="adblock_intercept_exempt plain.test;",
        files={"easylist.txt": text, "disk.txt": "||ads.site.test^\n"},
        lists="easylist local disk",
        workers=2,
    )
    hang_ups = [serve_pages(origin), serve_pages(website)]
    soak = Soak(server)
    traffic = Traffic(soak, origin, website, longest=seconds / 10)
    traffic.add_hosts(advertisers, 403)
    for domain in ("site.test", "plain.test"):
        traffic.add_hosts([f"ads.{domain}"], 403)
        traffic.add_hosts([f"www.{domain}"], 200)
        traffic.add_hosts([f"h{n}.{domain}" for n in range(100)], 200)
    api, disk = Editor(soak, traffic, "api"), Editor(soak, traffic, "disk")
    fresh = usage(*serving(server))
    between_edits = min(seconds / 15, 4)

    threads = [
        soak.repeat(seed, *work)
        for seed, work in enumerate(
            [
                (0.04, traffic.single, traffic.tunnel, traffic.websocket),
                (0.1, traffic.intercepted),
                (0.2, traffic.status),
                (between_edits, api.edit_by_api),
                (between_edits, disk.edit_on_disk),
                *[(0.05, traffic.keep_alive)] * 2,
                *[(0.2, traffic.lasting)] * 8,
            ]
        )
    ]
    try:
        master = quarters(upheaval(soak, rounds, 0.2 * seconds / rounds))
        workers = quarters(calm(server, 0.6 * seconds))
    finally:
        soak.over.set()
        for thread in threads:
            thread.join()
        for name, count in sorted(soak.counts.items()):
            print(f"{count:8} {name}")
        print(*soak.faults[:50], f"{len(soak.faults)} faults", sep="\n")

    slowest = max(api.delays + disk.delays)
    print(f"the slowest edit took {slowest:.2f} s")
    print("the master, through the reloads:", *master, sep="\n  ")
    print("both workers, through the calm:", *workers, sep="\n  ")
    for hang_up in hang_ups:
        hang_up()

    assert not soak.faults
    assert soak.counts["allowed"] and soak.counts["blocked"]
    assert master[-1].descriptors <= master[0].descriptors + 4
    # Each worker keeps a socket to the name server, and a spare pipe or two.
    wait_for(
        lambda: usage(*serving(server)).descriptors <= fresh.descriptors + 12
    )
    print("at rest:", fresh, usage(*serving(server)), sep="\n  ")
    if seconds > 60:
        assert slowest <= GRACE
        for early, late in (master[1::2], workers[1::2]):
            assert SANITIZE or late.kilobytes <= early.kilobytes + 2048
            assert SANITIZE or late.mappings <= early.mappings + 10
            assert late.descriptors <= early.descriptors + 30
