"""Benchmarks: each bench/suite_NAME.py has run(), which yields Rows."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Optional, Sequence, Union

from harness import ROOT

# Peers and generated inputs, kept between runs.
WORK = ROOT / "build" / "bench"

Argument = Union[str, Path]


@dataclass
class Row:
    """One measurement; with a peer, the two are from the same run."""

    work: str
    ours: float
    unit: str
    peer: str = ""
    theirs: Optional[float] = None
    target: Optional[float] = None  # the least advantage that meets it
    more_is_better: bool = False

    @property
    def advantage(self) -> Optional[float]:
        if not self.theirs or not self.ours:
            return None
        ratio = self.theirs / self.ours
        return 1 / ratio if self.more_is_better else ratio


@dataclass
class Cost:
    cpu: float  # seconds, user and system
    peak: int  # bytes resident


def measure(
    command: Sequence[Argument],
    stdin: Optional[IO[bytes]] = None,
    stdout: Union[IO[bytes], int] = subprocess.DEVNULL,
) -> Cost:
    """Run a command to its end.

    A child inherits its parent's peak, so a small program has to start it.
    """
    with tempfile.NamedTemporaryFile("r") as peak:
        timed: list[Argument] = ["/usr/bin/time", "-f", "%M", "-o", peak.name]
        process = subprocess.Popen(
            [*timed, *command], stdin=stdin, stdout=stdout
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return Cost(usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024)


def process_cpu(pid: int) -> float:
    """The CPU seconds that a running process has used, in all its threads."""
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9


def python_with(package: str) -> Path:
    """A Python that has a package from PyPI, installed on first use."""
    home = WORK / "python" / package
    if not (home / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run(
            [home / "bin/pip", "install", "-q", package], check=True
        )
        (home / "ready").touch()
    return home / "bin/python"
