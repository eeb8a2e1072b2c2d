#!/usr/bin/env python3
"""Prints the equivalent of the minimizer paper's Table II, and its sweep of the lookahead."""

import os
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from commands import Build, Size, parser_with_build, smallest_failures
from plot import write_plot

ALGORITHMS = ["full", "paper", "unguided", "random"]
LOOKAHEADS = [2, 4, 5, 6, 8, 10]

# What each way of minimizing made of one recorded trace.
Trial = dict[str, dict[str, Any]]


def run_trial(build: Build, subject: str, seed: int) -> Trial:
    with tempfile.TemporaryDirectory() as directory:
        trace = Path(directory) / "trace.bin"
        common = ("--seed", seed, "--jobs", 1)
        recorded = build.stressmin("record", build.example(subject), "--strategy", "random", "--runs", 10_000, "-o", trace, *common)
        if recorded["outcome"] != "fail":
            raise SystemExit(f"{subject} did not fail with seed {seed}")

        def minimize(algorithm: str, *more: object) -> dict[str, Any]:
            return build.stressmin("minimize", trace, "--algorithm", algorithm, *common, *more)

        trial = {f"lookahead {n}": minimize("paper", "--lookahead", n) for n in LOOKAHEADS}
        trial["paper"] = trial["lookahead 5"]
        trial["full"] = minimize("full")
        trial["unguided"] = minimize("unguided")
        # As in the paper, random removal gets as many candidates as guided execution took.
        trial["random"] = minimize("random", "--runs", trial["paper"]["candidates"])
        return trial


def size_of(result: dict[str, Any]) -> Size:
    return result["threads"], result["calls"], result["concurrent_calls"], result["preemptions"]


def median(trials: list[Trial], way: str, field: str) -> int:
    return int(statistics.median_low(trial[way][field] for trial in trials))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))


def print_sweep(trials: list[Trial]) -> None:
    print("\nMeans over all subjects and seeds, with --algorithm paper.\n")
    print_heading("Lookahead", "Threads", "Calls", "Candidates")
    for n in LOOKAHEADS:
        fields = ["threads", "calls", "candidates"]
        means = (statistics.mean(trial[f"lookahead {n}"][field] for trial in trials) for field in fields)
        print_row(n, *(f"{mean:.2f}" for mean in means))


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--plot", type=Path, help="write the calls that are left as an SVG")
    options = parser.parse_args()
    build = Build(options.build)

    print(f"Medians over {options.seeds} seeds of threads / calls / preemptions (candidates tried).\n")
    print_heading("Subject", "At the minimum", *ALGORITHMS)
    everything: list[Trial] = []
    calls_left: dict[str, dict[str, int]] = {}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for subject, smallest in smallest_failures().items():
            futures = [pool.submit(run_trial, build, subject, 1 + i) for i in range(options.seeds)]
            trials = [future.result() for future in futures]
            hits = sum(size_of(trial["full"]) == smallest for trial in trials)
            fields = ["threads", "calls", "preemptions", "candidates"]
            cells = ["{} / {} / {} ({})".format(*(median(trials, way, f) for f in fields)) for way in ALGORITHMS]
            print_row(subject, f"{hits} of {len(trials)}", *cells)
            calls_left[subject] = {way: median(trials, way, "calls") for way in ALGORITHMS}
            everything += trials
    print_sweep(everything)
    if options.plot:
        write_plot(options.plot, calls_left)


if __name__ == "__main__":
    main()
