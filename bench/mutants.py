#!/usr/bin/env python3
"""How well stressmin finds, shrinks and explains faults with known answers in real code.

A fault is a killed mutant that also has a passing schedule. Each BUILD_DIR is a CTest build that was
made with stressmin's compilers, and BUILD_DIR=REGEX takes only the tests that match. What has been
measured is kept under --results, so a second run goes on where the first has stopped.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from commands import SOURCE

Json = dict[str, Any]


@dataclass(frozen=True)
class Fault:
    project: str
    mutant: Json
    reduced: Json | None  # It has one if it is in the sample.

    def names_its_function(self) -> bool:
        name = re.escape(self.mutant["function"].replace("::<lambda>", ""))
        return bool(re.search(rf"(?<![\w:]){name}(?![\w:])", self.cause()))

    def cause(self) -> str:
        return str((self.reduced or {}).get("cause", ""))

    def is_checked(self) -> bool:
        return bool((self.reduced or {}).get("cause_verified"))

    def functions_named(self) -> int:
        """Counts the functions that its sentences name, among those of its steps and its fix."""
        reduced = self.reduced or {}
        frames = [frame for step in reduced.get("critical", []) for frame in step["stack"]]
        names = {each["function"].replace("::<lambda>", "") for each in frames + reduced.get("fix", [])}
        return sum(bool(re.search(rf"(?<![\w:]){re.escape(name)}(?![\w:])", self.cause())) for name in names if name)

    def is_hard_to_read(self) -> bool:
        has_label = re.search(r"\b(heap\d+|stack\d+-|tls\d+-|0x[0-9a-f]{6})", self.cause())
        return bool(has_label) or (self.reduced or {}).get("lines", 0) > 50


class Installation:
    """A build tree or an installed prefix of stressmin. The tests are given its runtime."""

    def __init__(self, prefix: Path, results: Path) -> None:
        self.command = prefix.resolve() / "bin/stressmin"
        self.environment = os.environ | {"LD_LIBRARY_PATH": str(prefix.resolve() / "lib")}
        self.results = results.resolve()

    def run(self, *words: object) -> str:
        command = [str(word) for word in (self.command, *words)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout

    def remembered(self, name: str, measure: Callable[[], Json]) -> Json:
        path = self.results / f"{name}.json"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(measure()))
        result: Json = json.loads(path.read_text())
        return result

    def killed_mutants(self, build: str, options: argparse.Namespace) -> list[Json]:
        directory, _, tests = build.partition("=")
        project = Path(directory).name
        words = ["mutate", directory, "--filter", tests or ".", "--time", options.time,
                 "--shard", f"1/{options.share}", "-o", self.results / project, "--json"]
        result = self.remembered(project, lambda: json.loads(self.run(*words)))
        if "error" in result:
            print(f"{project} is left out: {result['error']}")
        return [each for each in result.get("mutants", []) if each["status"] == "killed"]

    def minimized(self, project: str, mutant: Json, kind: str, *limit: object) -> Json:
        name = f"{project}/{Path(mutant['trace']).stem}.{kind}"

        def minimize() -> Json:
            trace = self.results / f"{name}.bin"
            result: Json = json.loads(
                self.run("minimize", mutant["trace"], "-o", trace, "--jobs", 1, "--json", *limit))
            if kind == "min":
                unmutated = json.loads(self.run("replay", trace, "--unmutated", "--jobs", 1, "--json") or "{}")
                result["unmutated"] = unmutated.get("outcome")
            return result | {"lines": self.run("show", trace).count("\n")}

        return self.remembered(name, minimize)

    def faults(self, build: str, options: argparse.Namespace) -> list[Fault]:
        project = Path(build.partition("=")[0]).name
        limit = ("--time", options.minimize_time) if options.minimize_time else ()

        def can_pass(mutant: Json) -> bool:
            assessed = self.minimized(project, mutant, "assessed", "--runs", 1, "--time", options.assess_time)
            return bool(assessed.get("schedule_dependent"))

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            killed = self.killed_mutants(build, options)
            # The sample follows from the ids, so two builds of stressmin get much the same one.
            killed.sort(key=lambda mutant: zlib.crc32(mutant["id"].encode()))
            found = [each for each, is_fault in zip(killed, pool.map(can_pass, killed)) if is_fault]
            reduced = list(pool.map(lambda mutant: self.minimized(project, mutant, "min", *limit),
                                    found[:options.sample]))
        return [Fault(project, mutant, reduced[index] if index < len(reduced) else None)
                for index, mutant in enumerate(found)]


def median(values: Iterable[float], digits: int = 0) -> str:
    listed = list(values)
    return f"{statistics.median(listed):,.{digits}f}" if listed else "-"


def percentile_95(values: Iterable[float]) -> str:
    listed = sorted(values)
    return f"{listed[math.ceil(0.95 * len(listed)) - 1]:,.1f}" if listed else "-"


def row(name: str, faults: list[Fault]) -> str:
    sample = [(fault, fault.reduced) for fault in faults if fault.reduced is not None]

    def share(holds: Callable[[Fault, Json], bool]) -> str:
        return f"{sum(holds(*each) for each in sample) / len(sample):.0%}" if sample else "-"

    seconds = [reduced["seconds"] for _, reduced in sample if "seconds" in reduced]
    cells = [
        name,
        len(faults),
        median(fault.mutant["runs"] for fault in faults),
        median(fault.mutant["steps"] for fault in faults),
        len(sample),
        share(lambda _, reduced: reduced.get("preemptions", 4) <= 3),
        share(lambda _, reduced: reduced.get("preemptions", 4) <= 1),
        median(seconds, 1),
        percentile_95(seconds),
        sum(reduced.get("unmutated") == "fail" for _, reduced in sample),
        share(lambda fault, _: fault.names_its_function()),
        share(lambda fault, _: fault.is_checked() and fault.names_its_function()),
        share(lambda fault, _: fault.is_checked() and not fault.names_its_function()),
        sum(not fault.cause() for fault, _ in sample),
        f"{statistics.mean(fault.functions_named() for fault, _ in sample):.1f}" if sample else "-",
        share(lambda fault, _: fault.is_hard_to_read()),
    ]
    return "| " + " | ".join(str(cell) for cell in cells) + " |"


def print_table(faults: list[Fault]) -> None:
    print("| | Faults | Runs to find | Steps to find | Minimized | At most 3 preemptions | At most 1 "
          "| Seconds | 95th percentile | Fail unmutated | Names the function | Checked, and right "
          "| Checked, and wrong | No sentence | Functions named | Long or with a label |")
    print("|---" + "|--:" * 15 + "|")
    keys: list[Callable[[Fault], str]] = [
        lambda fault: fault.project, lambda fault: str(fault.mutant["operator"]), lambda _: "All"]
    for key in keys:
        groups = defaultdict(list)
        for fault in faults:
            groups[key(fault)].append(fault)
        for name, group in groups.items():
            print(row(name, group))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", metavar="BUILD_DIR[=REGEX]", nargs="+")
    parser.add_argument("--results", type=Path, default=Path("mutant-results"))
    parser.add_argument("--stressmin", type=Path, action="append", metavar="PREFIX",
                        help="a build or an installation of it; give two to compare them")
    parser.add_argument("--time", default="2m", help="of `stressmin mutate`, for each build")
    parser.add_argument("--share", type=int, default=1, metavar="N", help="take one mutant in N")
    parser.add_argument("--sample", type=int, metavar="N",
                        help="minimize only so many faults of each build")
    parser.add_argument("--assess-time", default="3s", help="to find a mutant's passing schedule")
    parser.add_argument("--minimize-time", help="for each fault; by default there is no limit")
    options = parser.parse_args()
    for number, prefix in enumerate(options.stressmin or [SOURCE / "build"], 1):
        installation = Installation(prefix, options.results / str(number))
        faults = [fault for build in options.builds for fault in installation.faults(build, options)]
        print(f"\n{prefix}\n")
        print_table(faults)


if __name__ == "__main__":
    main()
