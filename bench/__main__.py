"""Runs the suites named, or all, and prints a Markdown table for each."""

import importlib
import sys
import traceback
from pathlib import Path
from typing import Optional

from . import WORK, Row

HEAD = """
| work | ours | peer | theirs | advantage | target |
|---|--:|---|--:|--:|---|"""


def figure(value: Optional[float], unit: str) -> str:
    if value is None:
        return ""
    digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{digits} {unit}".strip()


def line(row: Row) -> str:
    advantage = row.advantage
    target = ""
    if row.target is not None and advantage is not None:
        outcome = "met" if advantage >= row.target else "**missed**"
        target = f"{row.target:.3g}x, {outcome}"
    cells = (
        row.work,
        figure(row.ours, row.unit),
        row.peer,
        figure(row.theirs, row.unit),
        "" if advantage is None else figure(advantage, "") + "x",
        target,
    )
    return "| " + " | ".join(cells) + " |"


def main(names: list[str]) -> int:
    suites = sorted(Path(__file__).parent.glob("suite_*.py"))
    known = [path.stem.removeprefix("suite_") for path in suites]
    if not set(names) <= set(known):
        print("the suites are:", *known, file=sys.stderr)
        return 2

    WORK.mkdir(parents=True, exist_ok=True)
    failed = False
    for name in names or known:
        print(f"\n### {name}\n{HEAD}", flush=True)
        try:
            for row in importlib.import_module(f"bench.suite_{name}").run():
                print(line(row), flush=True)
        except Exception:
            traceback.print_exc()
            failed = True
    return int(failed)


sys.exit(main(sys.argv[1:]))
