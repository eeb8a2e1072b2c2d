#!/usr/bin/env python3
"""Checks that the minimized trace of each faulty program no longer fails on its fixed twin."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from commands import SOURCE, Build, parser_with_build


@dataclass(frozen=True)
class Pair:
    name: str
    faulty: Path
    fixed: Path
    options: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)


def comment(text: str, key: str) -> list[str]:
    found = re.search(f"// {key}: (.*)", text)
    return found[1].split() if found else []


def compiled_pairs(build: Build, directory: Path, pattern: str) -> Iterator[Pair]:
    """The test programs that -DFIXED repairs."""
    programs = SOURCE / "tests" / "programs"
    for source in sorted([*programs.glob("fail/*"), *programs.glob("truth/*")]):
        text = source.read_text()
        if "FIXED" not in text or not re.search(pattern, source.stem):
            continue
        is_c = source.suffix == ".c"
        compiler = build.compiler.with_name("stressmin-cc") if is_c else build.compiler
        standard = (comment(text, "standard") or ["gnu11" if is_c else "c++20"])[0]
        pair = Pair(source.stem, directory / source.stem, directory / f"{source.stem}_fixed", comment(text, "options"))
        for output, flags in ((pair.faulty, []), (pair.fixed, ["-DFIXED"])):
            subprocess.run([compiler, f"-std={standard}", "-O1", *flags, source, "-o", output, *comment(text, "libraries")], check=True)
        yield pair


def built_pairs(build: Build) -> Iterator[Pair]:
    """The examples and the benchmarks."""
    for fixed in sorted([*build.root.glob("examples/*_fixed"), *build.root.glob("bench/*_fixed")]):
        faulty = fixed.with_name(fixed.name.removesuffix("_fixed"))
        is_unmarked = (SOURCE / "bench" / "unmarked" / f"{faulty.name.removeprefix('bench_')}.cpp").exists()
        if faulty != build.bench("hard_bugs"):
            yield Pair(faulty.name, faulty, fixed, arguments=["1000"] if is_unmarked else [])
    for source in sorted(SOURCE.glob("bench/hard_bugs/*.cpp")):
        for family, size in re.findall(r"HARD_BUG\((\w+), (\d+)\)", source.read_text()):
            test = f"{family}_{size}"
            yield Pair(test, build.bench("hard_bugs"), build.bench("hard_bugs_fixed"), ["--test", test])
    for faulty in sorted(build.root.glob("bench/bench_tickets_t*")):
        yield Pair(faulty.name, faulty, build.bench("tickets_none"), ["--fail-on", "race", "--early-timeouts"])


def verdict(build: Build, pair: Pair, seed: int, directory: Path) -> str:
    trace = directory / f"{pair.name}.{seed}.bin"
    words = ["run", pair.faulty, "--seed", seed, "--runs", 2_000_000, "--jobs", 1, "-o", trace, *pair.options]
    if build.measure(*words, arguments=pair.arguments)[0]["outcome"] != "fail":
        return "not found"
    again = build.stressmin("replay", trace, "--program", pair.fixed, "--jobs", 1)
    return "no longer fails" if again["outcome"] == "pass" else "STILL FAILS"


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", default="", help="a regular expression for the programs' names")
    options = parser.parse_args()
    build = Build(options.build)
    total = wrong = 0
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        directory = Path(name)
        pairs = [*compiled_pairs(build, directory, options.only), *(p for p in built_pairs(build) if re.search(options.only, p.name))]
        results = [[pool.submit(verdict, build, pair, seed, directory) for seed in range(1, options.seeds + 1)] for pair in pairs]
        for pair, futures in zip(pairs, results):
            verdicts = [future.result() for future in futures]
            total += len(verdicts)
            wrong += len(verdicts) - verdicts.count("no longer fails")
            print(f"{pair.name}: " + ", ".join(f"{each} {verdicts.count(each)}" for each in sorted(set(verdicts))), flush=True)
    print(f"{total - wrong} of {total} minimized traces of {len(pairs)} programs no longer fail on their twins")
    raise SystemExit(1 if wrong else 0)


if __name__ == "__main__":
    main()
