"""URL templates and their speed beside Drain3, and what the zone costs."""

import random
import subprocess
from pathlib import Path
from statistics import fmean
from typing import Iterator

from harness import BUILD, COMMAND, CORPUS, routes

from . import WORK, Argument, Row, measure, python_with

SIZES = (2_000, 20_000, 200_000)
F1_TARGET = 0.95
SPEED_COPIES = 10  # of the largest input; Drain3 is timed on one

# Default settings, with segments for words. It prints one template a line.
DRAIN = """
import sys
from drain3 import TemplateMiner
from drain3.template_miner_config import TemplateMinerConfig
miner = TemplateMiner(config=TemplateMinerConfig())
for line in open(sys.argv[1]):
    miner.add_log_message(line[len("https://"):].replace("/", " "))
for cluster in miner.drain.clusters:
    print("https://" + "/".join(cluster.log_template_tokens)
          .replace("<*>", "*"))
"""


def commands(urls: Path) -> tuple[list[Argument], list[Argument]]:
    return (
        [COMMAND, "aggregate", urls],
        [python_with("drain3"), "-c", DRAIN, urls],
    )


def templates(command: list[Argument]) -> set[str]:
    lines = subprocess.check_output(command, text=True).splitlines()
    return {line.split("\t")[-1] for line in lines}


def scores(table: Path, size: int) -> tuple[float, float]:
    """Our F1 and Drain3's."""
    urls, true = routes.traffic(routes.read(table), size, seed=size)
    path = WORK / "urls.txt"
    path.write_text("\n".join(urls) + "\n")
    ours, theirs = commands(path)
    return routes.f1(templates(ours), true), routes.f1(templates(theirs), true)


def accuracy(work: str, results: list[tuple[float, float]]) -> Row:
    ours, theirs = (fmean(column) for column in zip(*results))
    outcome = "met" if ours >= F1_TARGET else "**missed**"
    work = f"Template F1, {work} ({F1_TARGET}: {outcome})"
    return Row(work, ours, "", "Drain3", theirs, more_is_better=True)


def speed() -> Row:
    """On a mix of all the tables, with fresh values in each copy."""
    table = [
        (path.stem, *route)
        for path in routes.TABLES
        for route in routes.read(path)
    ]
    one, every = WORK / "urls.txt", WORK / "many-urls.txt"
    with every.open("w") as file:
        for seed in range(SPEED_COPIES):
            urls, _ = routes.traffic(table, SIZES[-1], seed)
            file.write(text := "\n".join(urls) + "\n")
    one.write_text(text)
    ours = SPEED_COPIES * SIZES[-1] / measure(commands(every)[0]).cpu
    theirs = SIZES[-1] / measure(commands(one)[1]).cpu
    work = "URLs a second on one core"
    return Row(work, ours, "", "Drain3", theirs, 10, more_is_better=True)


def zone(traffic: str, urls: str) -> Iterator[Row]:
    """The library's work for a zone of 64 MB."""
    lines = subprocess.check_output(
        [BUILD / "bench/stats"], input=urls, text=True
    )
    cost = {name: float(n) for name, n in map(str.split, lines.splitlines())}
    yield Row(f"Counting a request: {traffic}", cost.pop("request"), "ns")
    yield Row(f"Copying a snapshot: {traffic}", cost.pop("snapshot"), "ms")
    yield Row(f"The slowest report: {traffic}", max(cost.values()), "ms")


def zones() -> Iterator[Row]:
    yield from zone("API traffic", (WORK / "urls.txt").read_text())
    if CORPUS:
        lines = (CORPUS / "corpus/requests.tsv").read_text().splitlines() * 5
        random.Random(1).shuffle(lines)
        urls = "\n".join(line.partition("\t")[0] for line in lines)
        yield from zone("the corpus, five times", urls)
    flood = (f"http://h{n}.test/a/b\n" for n in range(400_000))
    yield from zone("a flood of hosts that fills it", "".join(flood))


def run() -> Iterator[Row]:
    held_out = [t for t in routes.TABLES if t.stem.startswith("held_out")]
    tuning = [t for t in routes.TABLES if t not in held_out]
    for name, tables in (("tuning", tuning), ("held-out", held_out)):
        every: list[tuple[float, float]] = []
        for size in SIZES:
            results = [scores(table, size) for table in tables]
            every += results
            if tables is held_out:
                yield accuracy(f"{name} tables, {size:,} requests", results)
        yield accuracy(f"{name} tables, all sizes", every)
    yield speed()
    yield from zones()
