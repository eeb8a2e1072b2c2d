#!/usr/bin/env python3
"""Prints how fast a mutant's runs are against the program's own, for one survivor of each operator."""

import os
import tempfile
from functools import partial

from commands import Build, parser_with_build
from speed import print_ratio, side_by_side

PROGRAMS = ("bank_own_main", "producers_fixed", "michael_scott_fixed", "work_stealing_fixed")


def seconds_per_run(build: Build, program: str, *options: str) -> float:
    result = build.stressmin("record", build.bench(program), "--time", 1, "--jobs", 1, *options)
    return float(result["seconds"] / result["runs"])


def main() -> None:
    build = Build(parser_with_build(__doc__).parse_args().build.resolve())
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        survivors = {
            (program, mutant["operator"]): mutant["id"]
            for program in PROGRAMS
            for mutant in build.stressmin("mutate", build.bench(program), "--time", 15)["mutants"]
            if mutant["status"] in ("survived", "race") and "trace" not in mutant
        }
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        for (program, _), mutant in survivors.items():
            measure = partial(seconds_per_run, build, program)
            print_ratio(f"{program}, {mutant}", *side_by_side(partial(measure, "--mutant", mutant), measure))


if __name__ == "__main__":
    main()
