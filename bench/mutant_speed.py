#!/usr/bin/env python3
"""Prints how fast a mutant's runs are against the program's own, for one survivor of each operator."""

import os
import tempfile
from functools import partial

from commands import Build, parser_with_build
from speed import print_ratio, side_by_side

# Each program has its arguments, and a number of runs that takes about half a second.
PROGRAMS: dict[str, tuple[list[int], int]] = {
    "bank_own_main": ([], 50_000),
    "producers_fixed": ([10], 1000),
    "michael_scott_fixed": ([], 20),
    "work_stealing_fixed": ([], 20),
}


def seconds_of_runs(build: Build, program: str, *options: str) -> float:
    arguments, runs = PROGRAMS[program]
    words = ["record", build.bench(program), "--strategy", "random", "--memory", "sc", "--runs", runs, "--jobs", 1, *options]
    result = build.measure(*words, arguments=arguments)[0]
    return float(result["seconds"] / result["runs"])


def main() -> None:
    build = Build(parser_with_build(__doc__).parse_args().build.resolve())
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        survivors = {
            (program, mutant["operator"]): mutant["id"]
            for program, (arguments, _) in PROGRAMS.items()
            for mutant in build.measure("mutate", build.bench(program), "--time", 8, arguments=arguments)[0]["mutants"]
            if mutant["status"] in ("survived", "race") and "trace" not in mutant
        }
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        for (program, _), mutant in survivors.items():
            measure = partial(seconds_of_runs, build, program)
            print_ratio(f"{program}, {mutant}", *side_by_side(partial(measure, "--mutant", mutant), measure))


if __name__ == "__main__":
    main()
