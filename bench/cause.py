#!/usr/bin/env python3
"""Measures what finding and checking the cause adds to `stressmin run`."""

import os
import statistics
import tempfile
from pathlib import Path

from commands import Build, parser_with_build, smallest_failures


def share_of_the_check(build: Build, subject: str, seed: int, folder: Path) -> tuple[float, bool]:
    """Returns the added time as a part of the time without it, and whether the cause was verified."""
    trace = folder / "trace.bin"
    recording = build.measure("record", build.example(subject), "--seed", seed, "--jobs", 1, "-o", trace)[1]
    checked, whole = build.measure("minimize", trace, "--jobs", 1, "-o", folder / "checked.bin")
    # A reduction that has used up its candidates looks for no cause.
    limit = ("--runs", checked["candidates"])
    bare = build.measure("minimize", trace, "--jobs", 1, *limit, "-o", folder / "bare.bin")[1]
    return (whole.seconds - bare.seconds) / (recording.seconds + bare.seconds), checked["cause_verified"]


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print("| Subject | Added time | Verified |\n|---|--:|--:|")
    shares: list[float] = []
    for subject in smallest_failures():
        results: list[tuple[float, bool]] = []
        for seed in range(1, options.seeds + 1):
            with tempfile.TemporaryDirectory() as folder:
                results.append(share_of_the_check(Build(options.build), subject, seed, Path(folder)))
        shares.append(statistics.median(share for share, _ in results))
        verified = sum(is_verified for _, is_verified in results)
        print(f"| {subject} | {shares[-1]:.0%} | {verified} of {options.seeds} |", flush=True)
    print(f"| median | {statistics.median(shares):.0%} | |")


if __name__ == "__main__":
    main()
