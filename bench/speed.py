#!/usr/bin/env python3
"""Prints stressmin's speed as ratios, each of two things that are measured side by side on one core."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from commands import SOURCE, Build, Cost, parser_with_build, smallest_failures

ROUNDS = 5
SECONDS = 2
CASES = 1000

# A search watches its first runs closely, so long runs need its whole default time to show their pace.
SECONDS_FOR_LONG_RUNS = 10


def side_by_side(*measures: Callable[[], float]) -> list[float]:
    """The median of each, from alternating rounds."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds)]


def seconds_per_run(build: Build, test: str, *options: str, seconds: int = SECONDS) -> float:
    result = build.stressmin("record", build.bench("bank"), "--test", test, "--time", seconds, *options)
    return float(result["seconds"] / result["runs"])


def seconds_per_event(build: Build, test: str) -> float:
    result = build.stressmin("record", build.bench("bank"), "--test", test, "--time", SECONDS_FOR_LONG_RUNS)
    return float(result["seconds"] / result["search"]["steps"])


def seconds_per_plain_run(program: Path, size: int) -> float:
    return 1 / float(subprocess.check_output([program, str(size), str(size), str(SECONDS)]))


def seconds_of(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def seconds_per_run_of_main(build: Build, program: str, *arguments: object) -> float:
    result = build.measure("record", build.bench(program), "--time", SECONDS, arguments=arguments)[0]
    return float(result["seconds"] / result["runs"])


def print_ratio(name: str, ours: float, theirs: float) -> None:
    print(f"{name}: {ours / theirs:.2f} times the time ({ours * 1e6:.1f} us against {theirs * 1e6:.1f})")


def print_small_runs(build: Build) -> None:
    plain, auto, random, own_main, set_up = side_by_side(
        lambda: seconds_per_plain_run(build.bench("bank_plain"), 3),
        lambda: seconds_per_run(build, "small"),
        lambda: seconds_per_run(build, "small", "--strategy", "random"),
        lambda: seconds_per_run_of_main(build, "bank_own_main"),
        lambda: seconds_per_run_of_main(build, "bank_own_main", 50_000),
    )
    for name, ours in [("auto", auto), ("random", random)]:
        print(f"3 x 3, {name}: {plain / ours:.1f} times the runs of std::thread ({ours * 1e6:.1f} us against {plain * 1e6:.0f})")
    print_ratio("3 x 3 with its own main, against the STRESS_TEST", own_main, auto)
    print_ratio("the same after 50,000 insertions, against none", set_up, own_main)


def print_fixtures(build: Build) -> None:
    for test, name in [("fixture", "at fixed places"), ("scattered", "anywhere")]:
        large, small = side_by_side(partial(seconds_per_run, build, f"{test}_100"), partial(seconds_per_run, build, f"{test}_1"))
        print_ratio(f"a fixture of 100 MB that is written {name}, against 1 MB", large, small)


def print_unmarked_runs(build: Build, directory: Path) -> None:
    sanitized = directory / "fixed_total_tsan"
    source = SOURCE / "bench" / "unmarked" / "fixed_total.cpp"
    subprocess.run(["c++", "-std=c++20", "-O2", "-fsanitize=thread", "-DFIXED", source, "-o", sanitized], check=True)

    def whole_run() -> float:
        result = build.stressmin("record", build.bench("fixed_total_fixed"), "--time", SECONDS_FOR_LONG_RUNS / 2)
        return float(result["seconds"] / (result["search"]["runs"] - result["search"]["cut_runs"]))

    ours, tsan = side_by_side(whole_run, lambda: seconds_of(sanitized))
    print(f"8 x 10,000 unmarked calls: {tsan / ours:.2f} times as fast as ThreadSanitizer ({ours * 1e3:.1f} ms against {tsan * 1e3:.1f})")


def print_suite_time(build: Build, directory: Path) -> None:
    source, program = directory / "many.cpp", directory / "many"
    source.write_text(
        "#include <gtest/gtest.h>\nstruct Many : testing::TestWithParam<int> {};\n"
        "TEST_P(Many, Case) { EXPECT_EQ(std::vector<int>(GetParam()).size(), GetParam()); }\n"
        f"INSTANTIATE_TEST_SUITE_P(All, Many, testing::Range(0, {CASES}));\n"
    )
    for compiler, output in [(build.compiler, program), ("c++", directory / "plain")]:
        subprocess.run([compiler, source, "-lgtest_main", "-lgtest", "-o", output], check=True)

    def with_suite() -> float:
        command = [build.root / "bin" / "stressmin", "suite", program, "-o", directory / "results", "--json"]
        start = time.perf_counter()
        tests = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["tests"]
        assert [test["outcome"] for test in tests] == ["skipped"] * CASES
        return time.perf_counter() - start

    def plainly() -> float:
        return sum(seconds_of(directory / "plain", f"--gtest_filter=All/Many.Case/{case}") for case in range(CASES))

    ours, plain = side_by_side(with_suite, plainly)
    print(f"a suite of {CASES:,} single-threaded cases: {ours / plain:.2f} times the time of running each ({ours:.1f} s against {plain:.1f})")


def print_large_runs(build: Build, directory: Path) -> float:
    """Returns the seconds that one 100 x 100 run takes on plain threads."""
    sanitized = directory / "bank_tsan"
    source = SOURCE / "bench" / "bank.cpp"
    subprocess.run(["c++", "-std=c++20", "-O2", "-fsanitize=thread", "-DPLAIN_THREADS", source, "-o", sanitized], check=True)
    recording = [str(build.bench("recording")), str(build.bench("bank")), "large", str(SECONDS)]
    plain, tsan, searched, recorded = side_by_side(
        lambda: seconds_per_plain_run(build.bench("bank_plain"), 100),
        lambda: seconds_per_plain_run(sanitized, 100),
        lambda: seconds_per_run(build, "large"),
        lambda: float(json.loads(subprocess.check_output(recording))["seconds"]),
    )
    for name, ours in [("a run of a search", searched), ("a recorded run in a fresh process", recorded)]:
        print(
            f"100 x 100, {name}: {plain / ours:.2f} times as fast as std::thread, and {tsan / ours:.0f} times as fast "
            f"as ThreadSanitizer ({ours * 1e3:.1f} ms against {plain * 1e3:.1f} and {tsan * 1e3:.0f})"
        )
    return plain


def print_cost_of_threads(build: Build) -> None:
    few, many = side_by_side(lambda: seconds_per_event(build, "narrow"), lambda: seconds_per_event(build, "wide"))
    print(f"an event with 1,000 threads, against 10: {many / few:.2f} times the time ({many * 1e9:.0f} ns against {few * 1e9:.0f})")


def print_sizes(build: Build, directory: Path) -> None:
    trace = directory / "t.bin"
    sizes = []
    for seed in range(1, 11):
        events = build.stressmin("record", build.example("account"), "--seed", seed, "-o", trace)["events"]
        sizes.append(trace.stat().st_size / events)
    print(f"trace file: {statistics.mean(sizes):.2f} bytes for each event (from {min(sizes):.2f} to {max(sizes):.2f})")
    worker = json.loads(subprocess.check_output([build.bench("recording"), build.bench("bank"), "longest", "0"]))
    print(f"memory of the recording process: {worker['worker_kib'] * 1024 / worker['events']:.0f} bytes for each of {worker['events']:,} events")
    result, cost = build.measure("record", build_account(build, directory, 100, 10_000), "-o", trace)
    print(f"memory of a whole `record`: {cost.peak_kib * 1024 / result['events']:.0f} bytes for each of {result['events']:,} events")


def print_compile_time(build: Build, directory: Path) -> None:
    test, headers = directory / "test.cpp", directory / "headers.cpp"
    test.write_text("#include <stressmin/stressmin.hpp>\nSTRESS_TEST(one) { stressmin::stress(2, 2, [] {}); }\n")
    headers.write_text("#include <thread>\n#include <mutex>\n#include <functional>\n")
    flags = ["-std=c++20", "-c", "-o", os.devnull]
    ours, theirs = side_by_side(lambda: seconds_of(build.compiler, test, *flags), lambda: seconds_of("c++", headers, *flags))
    print(f"compiling a one-line test: {ours / theirs:.2f} times the three headers ({ours:.2f} s against {theirs:.2f})")


def build_account(build: Build, directory: Path, threads: int, calls: int) -> Path:
    program = directory / "account"
    source = SOURCE / "examples" / "account.cpp"
    subprocess.run([build.compiler, "-O2", f"-DTHREADS={threads}", f"-DCALLS={calls}", source, "-o", program], check=True)
    return program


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
        cost = cost_of(build, build_account(build, directory, threads, calls), directory)
        print(
            f"account at {threads} x {calls}, against 100 x 100: {cost.seconds / base.seconds:.1f} times the time, "
            f"{cost.peak_kib / base.peak_kib:.1f} times the memory ({cost.seconds:.2f} s, {cost.peak_kib // 1024} MiB)"
        )


def whole_runs_per_second(prefix: Path, command: list[str], directory: Path) -> float:
    """A search in which no run ends counts as half a run."""
    words = [prefix / "bin/stressmin", "record", command[0], "--time", SECONDS_FOR_LONG_RUNS, "--json", "--", *command[1:]]
    environment = os.environ | {"LD_LIBRARY_PATH": str(prefix / "lib")}
    result = json.loads(subprocess.run([str(word) for word in words], env=environment, cwd=directory, capture_output=True, check=False).stdout)
    if "search" not in result:
        return 0.5 / SECONDS_FOR_LONG_RUNS
    return float((result["search"]["runs"] - result["search"]["cut_runs"]) / result["seconds"])


def print_real_tests(build: Build, options: argparse.Namespace, directory: Path) -> None:
    ratios = []
    for line in options.real.read_text().splitlines():
        program, *arguments = shlex.split(line)
        ours, theirs = (
            whole_runs_per_second(prefix.resolve(), [str(projects.resolve() / program), *arguments], directory)
            for prefix, projects in [(build.root, options.projects), options.against]
        )
        ratios.append(ours / theirs)
        print(f"{line}: {ours / theirs:.2f} times the whole runs ({ours:.1f} a second against {theirs:.1f})", flush=True)
    print(f"geometric mean: {statistics.geometric_mean(ratios):.2f}")


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--steps", action="store_true", help="only the three measures of the step")
    parser.add_argument("--real", type=Path, metavar="FILE", help="only these tests, each a line with its program and arguments")
    parser.add_argument("--projects", type=Path, metavar="DIR", help="where those programs are")
    parser.add_argument("--against", type=Path, nargs=2, metavar=("PREFIX", "DIR"), help="another stressmin, and its own build of them")
    options = parser.parse_args()
    if options.real and not (options.projects and options.against):
        parser.error("--real needs --projects and --against")
    build = Build(options.build)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        if options.real:
            return print_real_tests(build, options, directory)
        print_small_runs(build)
        print_unmarked_runs(build, directory)
        plain_seconds = print_large_runs(build, directory)
        if options.steps:
            return None
        print_fixtures(build)
        print_suite_time(build, directory)
        print_cost_of_threads(build)
        print_sizes(build, directory)
        print_compile_time(build, directory)
        print_reduction_time(build, directory, plain_seconds)
        return print_scaling(build, directory)


if __name__ == "__main__":
    main()
