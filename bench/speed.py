#!/usr/bin/env python3
"""Prints stressmin's speed as ratios, each of two things that are measured side by side on one core."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from commands import SOURCE, Build, Cost, parser_with_build, smallest_failures

ROUNDS = 5
SECONDS = 2


def print_run_rates(build: Build) -> float:
    """Returns the seconds that one 100 x 100 run takes on plain threads."""
    for test, size in [("small", 3), ("large", 100)]:
        plain: list[float] = []
        ours: dict[str, list[float]] = {"auto": [], "random": []}
        for _ in range(ROUNDS):
            plain.append(build.plain_runs_per_second(size, size, SECONDS))
            for strategy, rates in ours.items():
                program = build.root / "bench" / "bench_bank"
                result = build.stressmin("record", program, "--test", test, "--strategy", strategy, "--time", SECONDS)
                rates.append(result["runs"] / result["seconds"])
        b = statistics.median(plain)
        for strategy, rates in ours.items():
            a = statistics.median(rates)
            print(f"correct bank, {size} x {size}, {strategy}: {a:,.0f} runs/s against {b:,.0f} on std::thread: {a / b:.1f} times")
    return 1 / b


def cost_of(build: Build, program: Path, directory: Path) -> Cost:
    """The median cost of recording and minimizing, over three seeds."""
    costs = [build.measure("run", program, "--seed", seed, "-o", directory / "t.bin")[1] for seed in (1, 2, 3)]
    return Cost(statistics.median(c.seconds for c in costs), statistics.median_low(c.peak_kib for c in costs))


def print_reduction_time(build: Build, directory: Path, plain_seconds: float) -> None:
    seconds = sorted(cost_of(build, build.example(name), directory).seconds for name in smallest_failures())
    middle = statistics.median(seconds)
    print(
        f"record and minimize, median subject: {middle:.2f} s, or {middle / plain_seconds:.0f} plain runs "
        f"of the 100 x 100 bank (fastest {seconds[0]:.2f} s, slowest {seconds[-1]:.2f} s)"
    )


def print_scaling(build: Build, directory: Path) -> None:
    base = cost_of(build, build.example("account"), directory)
    for threads, calls in [(1000, 100), (100, 1000)]:
        program = directory / "account"
        compiler = build.root / "bin" / "stressmin-c++"
        source = SOURCE / "examples" / "account.cpp"
        subprocess.run([compiler, "-O2", f"-DTHREADS={threads}", f"-DCALLS={calls}", source, "-o", program], check=True)
        cost = cost_of(build, program, directory)
        print(
            f"account at {threads} x {calls}, against 100 x 100: {cost.seconds / base.seconds:.1f} times the time, "
            f"{cost.peak_kib / base.peak_kib:.1f} times the memory ({cost.seconds:.2f} s, {cost.peak_kib // 1024} MiB)"
        )


def main() -> None:
    build = Build(parser_with_build(__doc__).parse_args().build)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    plain_seconds = print_run_rates(build)
    with tempfile.TemporaryDirectory() as directory:
        print_reduction_time(build, Path(directory), plain_seconds)
        print_scaling(build, Path(directory))


if __name__ == "__main__":
    main()
