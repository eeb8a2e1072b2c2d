#!/usr/bin/env python3
"""Prints how a watched run of a stripped binary compares with one under Helgrind, on one core."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from commands import Build, parser_with_build

ROUNDS = 5
SIZE = ("100", "100")
RUNS = 100


def seconds_under_helgrind(program: Path) -> float:
    start = time.perf_counter()
    subprocess.run(["valgrind", "--tool=helgrind", "-q", program, *SIZE], check=True, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def seconds_per_watched_run(build: Build, program: Path, runs: int, *options: str) -> float:
    """For the whole command, which also starts the program and rewrites it."""
    return build.measure("record", program, "--watch-memory", "--runs", runs, *options, arguments=SIZE)[1].seconds / runs


def main() -> None:
    build = Build(parser_with_build(__doc__).parse_args().build)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory) / "bank"
        subprocess.run(["strip", build.bench("bank_plain"), "-o", program], check=True)
        rounds = [
            (
                seconds_under_helgrind(program),
                seconds_per_watched_run(build, program, 1, "--fail-on", "race"),
                seconds_per_watched_run(build, program, RUNS, "--fail-on", "race"),
                seconds_per_watched_run(build, program, RUNS),
            )
            for _ in range(ROUNDS)
        ]
    helgrind, *ours = (statistics.median(column) for column in zip(*rounds))
    titles = ["one run checked for races, with start-up", f"each of {RUNS} such runs", f"each of {RUNS} runs of a default search"]
    for title, seconds in zip(titles, ours):
        print(f"{title}: {seconds * 1e3:.1f} ms against {helgrind * 1e3:,.0f} ms under Helgrind: {helgrind / seconds:.0f} times as fast")


if __name__ == "__main__":
    main()
