#!/usr/bin/env python3
"""Prints what the sandbox costs, against the same search with real files and the real network."""

import os
import tempfile
from functools import partial
from pathlib import Path

from commands import Build, parser_with_build
from speed import print_ratio, side_by_side

WITHOUT_SANDBOX = ("--real-files", "--real-network")


def seconds_per_run(build: Build, arguments: list[str], *options: str) -> float:
    result = build.measure("record", build.bench("files"), "--time", 1, *options, arguments=arguments)[0]
    return float(result["seconds"] / result["runs"])


def seconds_of_one_run(build: Build, *options: str) -> float:
    return build.measure("record", build.bench("files"), "--runs", 1, *options)[1].seconds


def main() -> None:
    build = Build(parser_with_build(__doc__).parse_args().build.resolve())
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        Path("old").touch()
        for name, arguments in [("no file", []), ("a temporary file", ["new", "remove"]), ("an existing file", ["old"])]:
            measure = partial(seconds_per_run, build, arguments)
            print_ratio(f"a run that writes {name}", *side_by_side(measure, partial(measure, *WITHOUT_SANDBOX)))
        start = partial(seconds_of_one_run, build)
        print_ratio("a command of one run", *side_by_side(start, partial(start, *WITHOUT_SANDBOX)))


if __name__ == "__main__":
    main()
