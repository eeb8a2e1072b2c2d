#!/usr/bin/env python3
"""Compares generated tests with the six basic random shapes, and reading reports with and without clustering."""

import random
import re
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from commands import SOURCE, Build, parser_with_build

SHAPES = ["2x1", "2x2", "2x3", "3x1", "3x2", "3x3"]
READERS = 200  # simulated, for each search


def generated_subjects() -> list[str]:
    sources = sorted((SOURCE / "examples").glob("*.cpp"))
    return [path.stem for path in sources if f"({path.stem}_generated)" in path.read_text() and path.stem != "account_monitor"]


@dataclass(frozen=True)
class Searches:
    build: Build
    directory: Path
    seeds: int

    def record(self, program: Path, test: str, *words: object) -> list[dict[str, Any]]:
        def search(seed: int) -> dict[str, Any]:
            trace = self.directory / f"{seed}.bin"
            return self.build.stressmin("record", program, "--test", test, "--seed", seed, "--jobs", 1, "-o", trace, *words)

        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(search, range(1, self.seeds + 1)))


def print_steps(searches: Searches, subjects: list[str], shapes: list[str], runs: int) -> None:
    print("| Subject | Steps | " + " | ".join(shapes) + " |\n|---|--:|" + "--:|" * len(shapes))
    ratios: dict[str, list[float]] = {shape: [] for shape in shapes}
    for subject in subjects:
        def cost(*words: object) -> tuple[float, int]:
            results = searches.record(searches.build.example(subject), f"{subject}_generated", "--runs", runs, *words)
            return statistics.mean(r["search"]["steps"] for r in results), sum(r["outcome"] == "fail" for r in results)

        def cell(text: str, found: int) -> str:
            return text if found == searches.seeds else "none" if found == 0 else f">{text} ({found})"

        ours, found = cost()
        cells = [cell(f"{ours:,.0f}", found)]
        for shape in shapes:
            steps, found = cost("--shape", shape)
            cells.append(cell(f"{steps / ours:.1f}", found))
            if found > 0:
                ratios[shape].append(steps / ours)
        print(f"| {subject} | " + " | ".join(cells) + " |", flush=True)
    print("| geometric mean, where found | | " + " | ".join(f"{statistics.geometric_mean(ratios[s]):.1f}" for s in shapes) + " |")
    print("| subjects found | | " + " | ".join(str(len(ratios[shape])) for shape in shapes) + " |\n")


def is_true_bug(failure: dict[str, Any]) -> bool:
    return not failure["failure"]["message"].startswith("glance ")


def reports_read(result: dict[str, Any], chance: random.Random) -> tuple[float, float]:
    """The mean number of failing runs read, the first true bug included: in a random order, and cluster by cluster."""
    runs = {failure["trace"]: [is_true_bug(failure)] * failure["occurrences"] for failure in result["failures"]}
    piles = [[verdict for trace in cluster["traces"] for verdict in runs[trace]] for cluster in result["clusters"]]
    counts = []
    for _ in range(READERS):
        shuffled = [chance.sample(pile, len(pile)) for pile in chance.sample(piles, len(piles))]
        order = (pile[turn] for turn in range(max(map(len, piles))) for pile in shuffled if turn < len(pile))
        counts.append(next(count for count, verdict in enumerate(order, 1) if verdict))
    return (sum(map(len, piles)) + 1) / (sum(map(sum, piles)) + 1), statistics.mean(counts)


def print_reading(searches: Searches, runs: int) -> None:
    print("| Subject | Seeds with the bug | Failing runs | Clusters | Read at random | Read by cluster | Ratio |\n|---|" + "--:|" * 6)
    for test in ["pool", "queue", "list"]:
        results = searches.record(searches.build.root / "bench" / "bench_harmless", test, "--runs", runs, "--keep-going")
        results = [result for result in results if any(map(is_true_bug, result["failures"]))]
        plain, clustered = map(statistics.mean, zip(*(reports_read(result, random.Random(1)) for result in results)))
        failing = statistics.mean(sum(cluster["size"] for cluster in result["clusters"]) for result in results)
        clusters = statistics.mean(len(result["clusters"]) for result in results)
        print(f"| {test} | {len(results)} | {failing:,.0f} | {clusters:.1f} | {plain:.1f} | {clustered:.1f} | {plain / clustered:.1f} |", flush=True)


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--runs", type=int, default=100_000, help="the budget of each search for a first failure")
    parser.add_argument("--subjects", default="", help="a regular expression; only the first table is printed")
    parser.add_argument("--shapes", default=",".join(SHAPES))
    arguments = parser.parse_args()
    subjects = [subject for subject in generated_subjects() if re.search(arguments.subjects, subject)]
    with tempfile.TemporaryDirectory() as directory:
        searches = Searches(Build(arguments.build), Path(directory), arguments.seeds)
        print_steps(searches, subjects, [shape for shape in arguments.shapes.split(",") if shape], arguments.runs)
        if not arguments.subjects:
            print_reading(searches, runs=30_000)


if __name__ == "__main__":
    main()
