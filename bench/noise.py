#!/usr/bin/env python3
"""Prints how often AtomRace fires under each kind of noise, and what tuning the noise gains on the hard bugs."""

import os
import re
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from commands import Build, parser_with_build
from search import hard_bugs

PROGRAMS = ["t01", "t02", "t03", "t05", "t06", "t09", "t13", "none"]
RUNS = 500


def configurations() -> dict[str, str]:
    """The rows of the paper's Table 1, by its names, as values of --set."""

    def noise(seeding: str, frequency: int, strength: int, *more: str) -> str:
        keys = ["placement=random-all", "early_timeouts=true", f"seeding={seeding}", f"frequency={frequency}", f"strength={strength}"]
        return ",".join(f"noise.{key}" for key in [*keys, *more])

    rows = {"no noise": noise("yield", 0, 0)}
    for frequency in (500, 100):
        for seeding in ("sleep", "yield"):
            rows[f"{seeding} {frequency} 10"] = noise(seeding, frequency, 10)
            rows[f"rs-{seeding} {frequency} 10"] = noise(seeding, frequency, 10, "random_strength=true")
    for strength in (20, 5):
        rows[f"sleep 500 {strength}"] = noise("sleep", 500, strength)
    for read, write in [(20, 5), (5, 20)]:
        rows[f"sleep 500 10 / read {read} / write {write}"] = noise("sleep", 500, 10, f"read.strength={read}", f"write.strength={write}")
    for base in ("sleep", "yield"):
        for reads, writes in [("sleep", "yield"), ("yield", "sleep")]:
            rows[f"{base} 500 10 / read {reads} / write {writes}"] = noise(base, 500, 10, f"read.seeding={reads}", f"write.seeding={writes}")
    return rows


def print_races(build: Build) -> None:
    print("| Noise | " + " | ".join(PROGRAMS) + " |\n|---|" + "--:|" * len(PROGRAMS))
    for name, keys in configurations().items():
        # A GoldiLock metric has every run checked.
        words = ["--set", keys, "--runs", RUNS, "--coverage", "GoldiLockSC", "--keep-going"]
        results = [build.stressmin("record", build.root / "bench" / f"bench_tickets_{program}", *words) for program in PROGRAMS]
        print(f"| {name} | " + " | ".join(f"{100 * result['search']['witnessed_runs'] / RUNS:.1f}" for result in results) + " |", flush=True)
    print()


def failing_runs(result: dict[str, Any]) -> int:
    return sum(int(failure["occurrences"]) for failure in result.get("failures", []))


def print_tuning(build: Build, bugs: list[str], seeds: int, runs: int, weightings: list[str]) -> None:
    program = build.root / "bench" / "bench_hard_bugs"

    def failures(bug: str, seed: int, weights: str | None) -> int:
        common = [program, "--test", bug, "--runs", runs, "--jobs", 1]
        settings: list[object] = ["--strategy", "noise"]
        if weights is not None:
            build.stressmin("tune", *common, "--seed", seed, "--weights", weights, "-o", f"{seed}.toml")
            settings = ["--settings", f"{seed}.toml"]
        return failing_runs(build.stressmin("record", *common, *settings, "--seed", seeds + seed, "--keep-going", "-o", f"{seed}.bin"))

    print("| Bug | Random settings | " + " | ".join(f"Tuned, `{weights}`" for weights in weightings) + " |\n|---|--:|" + "--:|" * len(weightings))
    ratios: list[list[float]] = []
    for bug in bugs:
        with ThreadPoolExecutor(2) as pool:
            plain, *tuned = (sum(pool.map(lambda seed: failures(bug, seed, weights), range(1, seeds + 1))) for weights in [None, *weightings])
        ratios.append([(count + 1) / (plain + 1) for count in tuned])
        cells = [f"{1000 * count / (seeds * runs):.1f} ({ratio:.1f})" for count, ratio in zip(tuned, ratios[-1])]
        print(f"| {bug} | {1000 * plain / (seeds * runs):.1f} | " + " | ".join(cells) + " |", flush=True)
    print("| geometric mean of the ratios | | " + " | ".join(f"{statistics.geometric_mean(column):.1f}" for column in zip(*ratios)) + " |")


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--runs", type=int, default=2000, help="for tuning, and again for each comparison")
    parser.add_argument("--bugs", default="", help="a regular expression; only the second table is printed")
    parser.add_argument("--weights", nargs="+", default=["time=1"], help="a column for each, as tune takes it")
    arguments = parser.parse_args()
    build = Build(arguments.build.resolve())
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)  # where tune leaves the failures that it meets
        if not arguments.bugs:
            print_races(build)
        bugs = [bug for bug in hard_bugs() if re.search(arguments.bugs, bug)]
        print_tuning(build, bugs, arguments.seeds, arguments.runs, arguments.weights)


if __name__ == "__main__":
    main()
