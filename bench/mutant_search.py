#!/usr/bin/env python3
"""Compares the steps that two builds of stressmin need to find the same mutants of real code.

It takes the mutants that `mutants.py` has killed in each BUILD_DIR, and searches the test that has
killed each with several seeds. A search that finds nothing counts as all of its steps.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from mutants import Installation, Json

# A mutant is hard if the baseline needs more runs than this.
RUNS_OF_A_HARD_MUTANT = 100


@dataclass(frozen=True)
class Subject:
    project: str
    mutant: str
    command: tuple[str, ...]


@dataclass(frozen=True)
class Effort:
    """The means over all seeds, and how many of those have found the failure."""

    runs: float
    steps: float
    found: int


def subjects_of(build: Path, killed: Path) -> list[Subject]:
    listing = subprocess.run(["ctest", "--show-only=json-v1"], cwd=build, capture_output=True, check=True)
    commands = {test["name"]: tuple(test["command"]) for test in json.loads(listing.stdout)["tests"]}
    mutants = json.loads((killed / f"{build.name}.json").read_text()).get("mutants", [])
    return [Subject(build.name, each["id"], commands[each["test"]])
            for each in mutants if each["status"] == "killed" and each["test"] in commands]


def search(installation: Installation, subject: Subject, seed: int, limits: list[object]) -> Json:
    with tempfile.TemporaryDirectory() as directory:
        result: Json = json.loads(installation.run(
            "record", subject.command[0], "--mutant", subject.mutant, "--seed", seed, "--jobs", 1, *limits,
            "-o", f"{directory}/trace.bin", "--json", "--", *subject.command[1:]))
    return result


def effort_of(results: list[Json]) -> Effort | None:
    """The run that fails counts too."""
    if any("search" not in each for each in results):
        return None
    return Effort(statistics.mean(each["search"]["runs"] for each in results),
                  statistics.mean(each["search"]["steps"] + each.get("events", 0) for each in results),
                  sum(each["outcome"] == "fail" for each in results))


def print_row(name: str, pairs: list[tuple[Effort, Effort]]) -> None:
    if not pairs:
        return
    cells = [statistics.geometric_mean(getattr(pair[side], field) for pair in pairs)
             for field in ("runs", "steps") for side in (0, 1)]
    lost = sum(new.found == 0 < old.found for new, old in pairs)
    won = sum(old.found == 0 < new.found for new, old in pairs)
    print(f"| {name} | {len(pairs)} | " + " | ".join(f"{cell:,.0f}" for cell in cells)
          + f" | {cells[3] / cells[2]:.2f} | {lost} | {won} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", metavar="BUILD_DIR", type=Path, nargs="+")
    parser.add_argument("--killed", type=Path, default=Path("mutant-results/1"), help="what mutants.py has left")
    parser.add_argument("--results", type=Path, default=Path("mutant-search-results"))
    parser.add_argument("--stressmin", type=Path, required=True, metavar="PREFIX")
    parser.add_argument("--baseline", type=Path, required=True, metavar="PREFIX")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--time", default="10s", help="of each search")
    options = parser.parse_args()
    subjects = [subject for build in options.builds for subject in subjects_of(build, options.killed)]

    def efforts(prefix: Path, label: str) -> list[Effort | None]:
        installation = Installation(prefix, options.results / label)

        def measure(subject: Subject) -> Effort | None:
            # The first seed is the one that has chosen the mutants.
            return effort_of([installation.remembered(
                f"{subject.project}/{subject.mutant}.{seed}",
                lambda: search(installation, subject, seed, ["--time", options.time]))
                for seed in range(2, 2 + options.seeds)])

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(measure, subjects))

    pairs = [(new, old) for new, old in zip(efforts(options.stressmin, "new"), efforts(options.baseline, "baseline"))
             if new and old]
    print("| Mutants | | Runs | Baseline | Steps | Baseline | Ratio | Lost | Won |\n|---" + "|--:" * 8 + "|")
    print_row("Hard", [pair for pair in pairs if pair[1].runs > RUNS_OF_A_HARD_MUTANT])
    print_row("Others", [pair for pair in pairs if pair[1].runs <= RUNS_OF_A_HARD_MUTANT])


if __name__ == "__main__":
    main()
