#!/usr/bin/env python3
"""How often minimizing reaches the smallest failure of the lock-free subjects and the hard bugs."""

import itertools
import re
import statistics
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from commands import SOURCE, Build, parser_with_build

# A test with fewer threads could need more calls. So many more are tried.
EXTRA_CALLS = 1

# The smaller tests are searched up to the subject's own preemptions, and at least up to so many.
LEAST_BOUND = 2


@dataclass(frozen=True)
class Subject:
    name: str
    threads: int
    calls: int
    preemptions: int
    roles: list[str]


def subjects() -> Iterator[Subject]:
    for line in (SOURCE / "bench" / "lock_free" / "subjects.txt").read_text().splitlines():
        if not line.startswith("#"):
            name, threads, calls, preemptions, *roles = line.split()
            yield Subject(name, int(threads), int(calls), int(preemptions), roles)


def tests_of(roles: list[str], threads: int, calls: int) -> set[tuple[str, ...]]:
    """Returns every set of scripts with so many threads, and so many calls in all."""
    found: set[tuple[str, ...]] = set()
    for chosen in itertools.combinations(roles, threads):
        for lengths in itertools.product(range(1, calls + 1), repeat=threads):
            if sum(lengths) == calls:
                scripts = [map("".join, itertools.product(role, repeat=length)) for role, length in zip(chosen, lengths)]
                found.update(tuple(sorted(test)) for test in itertools.product(*scripts))
    return found


def establish(build: Build, subject: Subject, trace: Path) -> str:
    """Searches every smaller test exhaustively, and those of the stated size with fewer preemptions."""

    def any_fails(tests: set[tuple[str, ...]], *bound: object) -> bool:
        for test in sorted(tests):
            words = ("record", build.bench(subject.name), "--strategy", "dfs", "--runs", 10**9, "-o", trace, *bound)
            result = build.measure(*words, arguments=test)[0]
            if result["outcome"] == "fail":
                return True
            assert result["search"]["covered"]["finished"]
        return False

    smaller: set[tuple[str, ...]] = set()
    for threads in range(1, subject.threads + 1):
        for calls in range(threads, subject.calls + (EXTRA_CALLS + 1 if threads < subject.threads else 0)):
            smaller |= tests_of(subject.roles, threads, calls)
    same = tests_of(subject.roles, subject.threads, subject.calls)
    bound = max(LEAST_BOUND, subject.preemptions)
    holds = not any_fails(smaller, "--preemptions", bound) and not any_fails(same, "--preemptions", subject.preemptions - 1)
    return f"{subject.name}: {'holds' if holds else 'WRONG'}, with {len(smaller)} smaller tests and {len(same)} of its size"


def minimized(build: Build, words: tuple[object, ...], seeds: int, folder: Path) -> list[dict[str, Any]]:
    def run(seed: int) -> dict[str, Any]:
        trace = folder / f"{seed}.bin"
        trace.unlink(missing_ok=True)
        return build.stressmin("run", *words, "--seed", seed, "--runs", 10**7, "--jobs", 1, "-o", trace)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(run, range(1, seeds + 1)))


def hard_bugs() -> Iterator[tuple[str, int]]:
    """Returns each test with the preemptions that its file says it needs."""
    for source in sorted(SOURCE.glob("bench/hard_bugs/*.cpp")):
        for family, size, need in re.findall(r"HARD_BUG\((\w+), (\d+)\) +// needs (\d+)", source.read_text()):
            yield f"{family}_{size}", int(need)


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", default="", help="a regular expression for the names")
    parser.add_argument("--establish", action="store_true", help="check the stated minima instead")
    options = parser.parse_args()
    build = Build(options.build)
    with tempfile.TemporaryDirectory() as name:
        for subject in subjects():
            if not re.search(options.only, subject.name):
                continue
            if options.establish:
                print(establish(build, subject, Path(name) / "trace.bin"), flush=True)
                continue
            results = minimized(build, (build.bench(subject.name),), options.seeds, Path(name))
            least = (subject.threads, subject.calls, subject.preemptions)
            sizes = [(each["threads"], each["calls"], each["preemptions"]) for each in results]
            others = ", ".join(" / ".join(map(str, size)) for size in sizes if size != least)
            seconds = statistics.median(each["seconds"] for each in results)
            print(f"| {subject.name} | {' / '.join(map(str, least))} | {sizes.count(least)} of {len(sizes)} | {others} | {seconds:.1f} s |", flush=True)
        for test, need in hard_bugs():
            if re.search(options.only, test) and not options.establish:
                results = minimized(build, (build.bench("hard_bugs"), "--test", test), options.seeds, Path(name))
                print(f"{test}: needs {need}, ends at {sorted(each['preemptions'] for each in results)}", flush=True)


if __name__ == "__main__":
    main()
