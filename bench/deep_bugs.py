#!/usr/bin/env python3
"""Prints the mean runs that the default search needs for each deep bug, beside those of another build."""

import re
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from commands import SOURCE, Build, parser_with_build

FOLDER = SOURCE / "bench" / "deep_bugs"


def bugs_in(folder: Path) -> list[str]:
    text = "".join(path.read_text() for path in sorted(folder.glob("*.cpp")))
    return re.findall(r"^DEEP_BUG\((\w+)\)", text, re.MULTILINE)


def mean_runs(build: Build, bug: str, seeds: int, budget: int, directory: Path) -> float:
    """A seed that finds nothing counts as its whole budget."""

    def search(seed: int) -> int:
        words = ["--test", bug, "--seed", seed, "--runs", budget, "--jobs", 1, "-o", directory / f"{seed}.bin"]
        return int(build.stressmin("record", build.bench("deep_bugs"), *words)["search"]["runs"])

    with ThreadPoolExecutor(2) as pool:
        return statistics.mean(pool.map(search, range(1, seeds + 1)))


def print_row(name: str, means: list[float]) -> None:
    ratio = [f"{means[1] / means[0]:.1f}"] if len(means) > 1 else []
    print("| " + " | ".join([name, *(f"{mean:,.0f}" for mean in means), *ratio]) + " |", flush=True)


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--baseline", type=Path, help="another build, with these tests compiled into bench/bench_deep_bugs")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--runs", type=int, default=100_000, help="the budget of each search")
    arguments = parser.parse_args()
    builds = [Build(root) for root in (arguments.build, arguments.baseline) if root is not None]
    print("| Bug | Runs | Baseline | Ratio |\n|---|--:|--:|--:|" if arguments.baseline else "| Bug | Runs |\n|---|--:|")
    with tempfile.TemporaryDirectory() as directory:
        for group, folder in [("tuned on", FOLDER), ("held out", FOLDER / "aside")]:
            rows = []
            for bug in bugs_in(folder):
                rows.append([mean_runs(build, bug, arguments.seeds, arguments.runs, Path(directory)) for build in builds])
                print_row(bug, rows[-1])
            print_row(f"geometric mean, {group}", [statistics.geometric_mean(column) for column in zip(*rows)])


if __name__ == "__main__":
    main()
