#!/usr/bin/env python3
"""Prints the mean runs to the first failure of each hard bug under each strategy, and how the search scales with jobs."""

import re
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from commands import SOURCE, Build, parser_with_build

STRATEGIES = ["auto", "random", "pct", "pos", "urw", "hold", "feedback", "aim", "noise", "dfs", "dpor"]


def hard_bugs() -> list[str]:
    text = "".join(path.read_text() for path in sorted((SOURCE / "bench" / "hard_bugs").glob("*.cpp")))
    return [f"{family}_{size}" for family, size in re.findall(r"^HARD_BUG\((\w+), (\d+)\)", text, re.MULTILINE)]


@dataclass(frozen=True)
class Score:
    mean: float  # a seed that finds nothing counts as its whole budget
    found: int
    seeds: int

    def __str__(self) -> str:
        if self.found == self.seeds:
            return f"{self.mean:,.0f}"
        return "none" if self.found == 0 else f">{self.mean:,.0f} ({self.found}/{self.seeds})"


@dataclass(frozen=True)
class Suite:
    build: Build
    directory: Path
    seeds: int

    def record(self, test: str, *words: object) -> dict[str, Any]:
        return self.build.stressmin("record", self.build.root / "bench" / "bench_hard_bugs", "--test", test, *words)

    def score(self, bug: str, strategy: str, budget: int) -> Score:
        def search(seed: int) -> dict[str, Any]:
            trace = self.directory / f"{seed}.bin"
            return self.record(bug, "--strategy", strategy, "--seed", seed, "--runs", budget, "--jobs", 1, "-o", trace)

        seeds = 1 if strategy in ("dfs", "dpor") else self.seeds  # their order does not depend on the seed
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(search, range(1, seeds + 1)))
        found = sum(result["outcome"] == "fail" for result in results)
        runs = [result["search"]["runs"] if result["outcome"] == "fail" else budget for result in results]
        return Score(statistics.mean(runs), found, seeds)


def budget_for(bug: str, runs: int) -> int:
    """Runs of many threads are dear, so they get a tenth."""
    return runs // 10 if int(bug.rsplit("_", 1)[1]) >= 50 else runs


def print_table(suite: Suite, bugs: list[str], strategies: list[str], runs: int) -> None:
    print("| Bug | " + " | ".join(strategies) + " |\n|---|" + "--:|" * len(strategies))
    rows = []
    for bug in bugs:
        rows.append({strategy: suite.score(bug, strategy, budget_for(bug, runs) * (10 if strategy == "auto" else 1)) for strategy in strategies})
        print(f"| {bug} | " + " | ".join(map(str, rows[-1].values())) + " |", flush=True)
    means = {strategy: statistics.geometric_mean(row[strategy].mean for row in rows) for strategy in strategies}
    print("| geometric mean | " + " | ".join(f"{mean:,.0f}" for mean in means.values()) + " |\n")
    singles = [strategy for strategy in strategies if strategy != "auto"]
    if not singles or "auto" not in strategies:
        return
    best = min(singles, key=means.__getitem__)
    best_for_each = statistics.geometric_mean(min(row[strategy].mean for strategy in singles) for row in rows)
    print(f"auto needs {means['auto'] / means[best]:.2f} times the runs of the best single strategy ({best}),")
    print(f"and {means['auto'] / best_for_each:.2f} times those of the best strategy for each bug")


def print_twins(suite: Suite, bugs: list[str], runs: int) -> None:
    results = [suite.record(f"{bug}_fixed", "--runs", budget_for(bug, runs), "-o", suite.directory / "t.bin") for bug in bugs]
    alarms = sum(result["outcome"] == "fail" or bool(result["races"]) for result in results)
    print(f"fixed twins with a failure or a race: {alarms} of {len(bugs)}")


def print_scaling(suite: Suite) -> None:
    for test in ["free_list_8_fixed", "two_stage_100_fixed"]:
        rates: dict[int, list[float]] = {1: [], 2: []}
        for jobs in [1, 2] * 3:
            result = suite.record(test, "--time", 3, "--jobs", jobs, "-o", suite.directory / "t.bin")
            rates[jobs].append(result["runs"] / result["seconds"])
        one, two = (statistics.median(each) for each in rates.values())
        print(f"{test}: {one:,.0f} runs/s with one job, {two:,.0f} with two: {two / one:.2f} times")


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--runs", type=int, default=100_000, help="the budget of each search; auto gets ten times this, so that its means are never cut off")
    parser.add_argument("--bugs", default="", help="a regular expression; only the table is printed")
    parser.add_argument("--strategies", default=",".join(STRATEGIES))
    arguments = parser.parse_args()
    bugs = [bug for bug in hard_bugs() if re.search(arguments.bugs, bug)]
    with tempfile.TemporaryDirectory() as directory:
        suite = Suite(Build(arguments.build), Path(directory), arguments.seeds)
        print_table(suite, bugs, arguments.strategies.split(","), arguments.runs)
        if not arguments.bugs:
            print_twins(suite, bugs, arguments.runs)
            print_scaling(suite)


if __name__ == "__main__":
    main()
