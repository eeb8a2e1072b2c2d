#!/usr/bin/env python3
"""Prints how soon each fault in weak_memory/ is found, what it shrinks to, and what weak memory costs."""

import re
import statistics
import tempfile
from pathlib import Path

from commands import SOURCE, Build, parser_with_build

RUNS_OF_A_TWIN = 100_000
ROUNDS = 5


def row_for(build: Build, source: Path, seeds: int, trace: Path) -> str:
    text = source.read_text()
    line = next(number for number, each in enumerate(text.splitlines(), 1) if each.endswith("// fix"))
    needed = [(f"{source.name}:{line}", *re.findall(r"// needs: (\w+) (\w+)", text)[0])]
    test = ("--test", source.stem, "-o", trace)
    results = []
    for seed in range(1, seeds + 1):
        trace.unlink(missing_ok=True)
        results.append(build.stressmin("run", build.bench("weak_memory"), *test, "--runs", 1000, "--seed", seed))
    found = [result for result in results if result["outcome"] == "fail"]
    runs = [result["search"]["runs"] for result in found]
    fixed = sum([(each["location"], each["change"], each["to"]) for each in result.get("fix", [])] == needed for result in found)
    twin = build.stressmin("record", build.bench("weak_memory_fixed"), *test, "--runs", RUNS_OF_A_TWIN)
    return (
        f"| {source.stem} | {len(found)} | {statistics.median(runs):.0f}, {max(runs)} | {max(each['weak_choices'] for each in found)} "
        f"| {', '.join(sorted({each['memory'] for each in found}))} | {fixed} | {twin['outcome']} |"
    )


def rate(build: Build, memory: str) -> float:
    result = build.stressmin("record", build.bench("weak_memory_fixed"), "--test", "michael_scott", "--time", 2, "--jobs", 1, "--memory", memory)
    return float(result["runs"] / result["seconds"])


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    build = Build(options.build)
    print("| Structure | Seeds that find it | Runs: median, most | Most weak choices | Model | Right fix | Twin |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for source in sorted((SOURCE / "bench" / "weak_memory").glob("*.cpp")):
            print(row_for(build, source, options.seeds, Path(directory) / "t.bin"), flush=True)
    ratio = statistics.median(rate(build, "c++") / rate(build, "sc") for _ in range(ROUNDS))
    print(f"\nThe Michael-Scott queue makes {ratio:.2f} times the runs per second that it does with --memory sc.")


if __name__ == "__main__":
    main()
