#!/usr/bin/env python3
"""What `stressmin run` costs on unmarked tests of growing size, in whole runs of each test."""

import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from commands import SOURCE, Build, parser_with_build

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


def shrink(build: Build, test: str, directory: Path) -> str:
    """Returns the row of one test under --shrink-numbers, whose patch is then applied and tried."""
    folder = directory / test
    shutil.copytree(SOURCE / "bench" / "unmarked", folder)
    source, program, trace = folder / f"{test}.cpp", folder / test, folder / "trace.bin"

    def compile_with(*flags: str) -> None:
        subprocess.run([build.compiler, "-std=c++20", "-O2", *flags, source, "-o", program], check=True)

    compile_with()
    result = build.stressmin("run", program, "--runs", 1000, "--shrink-numbers", "-o", trace)
    subprocess.run(["patch", "--silent", source, result["patch"]], check=True)
    compile_with()
    faulty = build.stressmin("replay", trace)["outcome"]
    compile_with("-DFIXED")
    fixed = build.stressmin("record", program, "--runs", 2000, "-o", trace)["outcome"]
    edits = ", ".join(f"{edit.get('name', 'a literal')} {edit['from']:,} → {edit['to']}" for edit in result["edits"])
    return f"| {test} | {edits} | {result['threads']} | {result['builds']} | {faulty}, {fixed} |"


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--calls", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--shrink-numbers", action="store_true", help="measure that instead")
    options = parser.parse_args()
    build = Build(options.build)
    if options.shrink_numbers:
        print("| Test | Patch | Threads in the trace | Builds | Patched: faulty, fixed |\n|---|---|--:|--:|---|")
        with tempfile.TemporaryDirectory() as directory:
            for test in FAMILY:
                print(shrink(build, test, Path(directory)), flush=True)
        return
    print("| Test | Calls of each thread | Events found | Preemptions left | A whole run | `run` | In whole runs | Memory | Targets |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as directory:
        for test in FAMILY:
            for calls in options.calls:
                print(measure(build, test, calls, options.seeds, Path(directory)), flush=True)


if __name__ == "__main__":
    main()
