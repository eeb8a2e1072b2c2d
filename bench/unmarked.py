#!/usr/bin/env python3
"""What `stressmin run` costs on unmarked tests of growing size, in whole runs of each test."""

import statistics
import tempfile
from pathlib import Path

from commands import Build, parser_with_build

FAMILY = ["fixed_total", "random_mix", "producers", "rounds", "stop_flag", "clock"]
MOST_WHOLE_RUNS = 25
LEAST_SECONDS = 10
MOST_MIB = 500


def measure(build: Build, test: str, calls: int, seeds: int, directory: Path) -> str:
    """Returns the row of one test at one size. The cost is that of the worst seed."""
    whole = statistics.median(
        build.measure("record", build.bench(f"{test}_fixed"), "--runs", 1, "--jobs", 1, "--seed", seed, arguments=[calls])[1].seconds
        for seed in range(1, seeds + 1)
    )
    seconds, peak, preemptions, events = 0.0, 0, 0, 0
    for seed in range(1, seeds + 1):
        trace = directory / f"{test}.{calls}.{seed}.bin"
        result, cost = build.measure("run", build.bench(test), "--runs", 1000, "--seed", seed, "-o", trace, arguments=[calls])
        if result["outcome"] != "fail":
            raise SystemExit(f"{test} at {calls}: seed {seed} found nothing")
        seconds, peak = max(seconds, cost.seconds), max(peak, cost.peak_kib // 1024)
        preemptions, events = max(preemptions, result["preemptions"]), max(events, result["original"]["events"])
    is_met = seconds <= max(LEAST_SECONDS, MOST_WHOLE_RUNS * whole) and peak <= MOST_MIB and preemptions == 1
    return (
        f"| {test} | {calls:,} | {events:,} | {preemptions} | {whole:.2f} s | {seconds:.1f} s | {seconds / whole:.0f} "
        f"| {peak} MiB | {'met' if is_met else 'missed'} |"
    )


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--calls", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    options = parser.parse_args()
    build = Build(options.build)
    print("| Test | Calls of each thread | Events found | Preemptions left | A whole run | `run` | In whole runs | Memory | Targets |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as directory:
        for test in FAMILY:
            for calls in options.calls:
                print(measure(build, test, calls, options.seeds, Path(directory)), flush=True)


if __name__ == "__main__":
    main()
