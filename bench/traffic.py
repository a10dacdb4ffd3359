"""Requests and lists to match: the corpus's, or made up to resemble them."""

import random
import re
import string
import zlib
from pathlib import Path
from typing import Iterable, Sequence

from harness import CORPUS

from . import WORK

TYPES = {"image": "jpg", "script": "js", "stylesheet": "css", "other": "json"}
WORDS = (
    "static assets images media content uploads api v1 v2 main app bundle "
    "user news thumb player widget theme fonts 2024 min common lib page"
).split()


def save(name: str, lines: Iterable[str]) -> Path:
    path = WORK / "traffic" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as out:
        out.writelines(f"{line}\n" for line in lines)
    return path


def letters(rng: random.Random, least: int, most: int) -> str:
    size = rng.randint(least, most)
    return "".join(rng.choices(string.ascii_lowercase, k=size))


def made_up(lists: Sequence[Path], count: int = 30_000) -> list[str]:
    """A quarter go to listed hosts; lengths are like those of a crawl."""
    rng = random.Random(1)
    text = "\n".join(path.read_text() for path in lists)
    listed = rng.sample(re.findall(r"(?m)^\|\|([a-z0-9.-]+)\^$", text), 1000)
    sites = [f"{letters(rng, 5, 14)}.com" for _ in range(500)]

    def request() -> str:
        site = rng.choice(sites)
        other = f"cdn.{rng.choice(sites)}"
        host = rng.choice([rng.choice(listed), other, site, f"www.{site}"])
        kind = rng.choice(list(TYPES))
        path = "/".join(rng.choices(WORDS, k=rng.randint(1, 5)))
        url = f"https://{host}/{path}/{letters(rng, 4, 30)}.{TYPES[kind]}"
        for n in range(rng.choice([0, 0, 0, 1, 3, 25])):
            url += (
                f"{'&' if n else '?'}{rng.choice(WORDS)}={letters(rng, 1, 16)}"
            )
        return f"{url}\thttps://www.{site}/\t{kind}"

    return [request() for _ in range(count)]


def held_out(lists: Sequence[Path]) -> list[str]:
    """Shuffled requests that the matcher is not tuned on.

    Tuning uses the corpus's pages whose CRC-32 is even; these are the rest.
    """
    if CORPUS is None:
        return made_up(lists)
    lines = (CORPUS / "corpus/requests.tsv").read_text().splitlines()
    lines = [
        line for line in lines if zlib.crc32(line.split("\t")[1].encode()) % 2
    ]
    random.Random(1).shuffle(lines)
    return lines


def host_list(count: int, requests: Sequence[str]) -> Path:
    """Random hosts, among them one in four of those that are requested."""
    rng = random.Random(count)
    hosts = sorted({line.split("/")[2].split(":")[0] for line in requests})[
        ::4
    ]
    hosts += [
        f"h{rng.getrandbits(48):x}.com" for _ in range(count - len(hosts))
    ]
    rng.shuffle(hosts)
    return save(f"hosts-{count}.txt", (f"||{host}^" for host in hosts))


def hostile(lists: Sequence[Path], size: int) -> dict[str, str]:
    """URLs of `size` bytes, each hard on one part of the matcher."""
    text = "\n".join(path.read_text() for path in lists)
    patterns = re.findall(r"(?m)^[/._&?-][!-\"%-~]+", text)
    starred = [pattern.split("*") for pattern in patterns if "*" in pattern]
    fillers = {
        "one-letter words": "a/",
        "one busy shortcut": "/analytics",
        "bytes to escape": "é/./",
        "every pattern": "".join(patterns),
        "halves of starred patterns": "".join(parts[0] for parts in starred),
        "near misses of a regex": "/"
        + "a" * 31
        + "/invoke.js/https://104.154.",
    }
    return {
        name: ("https://a.test/" + filler * (size // len(filler) + 1))
        .encode()[:size]
        .decode(errors="ignore")
        for name, filler in fillers.items()
    }
