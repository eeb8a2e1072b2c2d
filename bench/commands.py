"""What the benchmarks share: finding a build, and running its commands."""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parent.parent

# The smallest failure of each subject: threads, calls, calls outside the prefix, preemptions.
Size = tuple[int, int, int, int]


def smallest_failures() -> dict[str, Size]:
    """Reads examples/subjects.txt."""
    subjects: dict[str, Size] = {}
    for line in (SOURCE / "examples" / "subjects.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            name, _, threads, calls, concurrent, preemptions = line.split()
            subjects[name] = (int(threads), int(calls), int(concurrent), int(preemptions))
    del subjects["account_monitor"]  # the paper's 16 have only one Account
    return subjects


def parser_with_build(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, default=SOURCE / "build", help="a Release build with tests")
    return parser


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_kib: int  # of the largest process


@dataclass(frozen=True)
class Build:
    root: Path

    def measure(self, *words: object, arguments: Sequence[object] = ()) -> tuple[dict[str, Any], Cost]:
        """Runs a stressmin command, and returns its JSON object and what it cost."""
        command = [str(self.root / "bin" / "stressmin"), *map(str, words), "--json", "--", *map(str, arguments)]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout is not None
            result: dict[str, Any] = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        if "error" in result:
            raise SystemExit(f"{' '.join(command)}: {result['error']}")
        return result, Cost(time.perf_counter() - start, usage.ru_maxrss)

    def stressmin(self, *words: object) -> dict[str, Any]:
        return self.measure(*words)[0]

    def example(self, name: str) -> Path:
        return self.root / "examples" / name

    def bench(self, name: str) -> Path:
        return self.root / "bench" / f"bench_{name}"

    @property
    def compiler(self) -> Path:
        return self.root / "bin" / "stressmin-c++"
