#!/usr/bin/env python3
"""Asks `reproduce` for a patch for each faulty program in tests/programs/fail.

It then applies the patch to a copy, builds that with -DFIXED and the plain compiler, and runs it 20
times. It exits with 1 if such a fixed twin fails.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from commands import SOURCE, parser_with_build

RUNS = 20


def run(folder: Path, *words: object, seconds: int = 600) -> subprocess.CompletedProcess[str]:
    command = ["timeout", str(seconds), *map(str, words)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")


def comment_of(source: Path, key: str) -> list[str]:
    found = re.search(rf"^// {key}: (.*)", source.read_text(), re.MULTILINE)
    return found[1].split() if found else []


def measure(build: Path, source: Path, time: str) -> tuple[dict[str, Any], int]:
    """Returns the result of `reproduce`, and how many runs of the patched twin have failed."""
    compiler = "cc" if source.suffix == ".c" else "c++"
    standard = comment_of(source, "standard") or ["gnu17" if source.suffix == ".c" else "c++20"]
    flags = ["-O1", source.name, f"-std={standard[0]}", *comment_of(source, "libraries")]
    with tempfile.TemporaryDirectory() as directory:
        folder = Path(directory)
        shutil.copy(source, folder)
        run(folder, build / f"bin/stressmin-{compiler}", *flags, "-o", "test")
        run(folder, build / "bin/stressmin", "run", "./test", "--runs", 20_000, "--jobs", 1, *comment_of(source, "options"))
        result = json.loads(run(folder, build / "bin/stressmin", "reproduce", "trace.min.bin", "--time", time, "--json").stdout)
        if "error" in result:
            return result, 0
        run(folder, "patch", "-p1", "-i", result["patch"])
        sanitizer = ["-fsanitize=address"] if result["native"]["address_sanitizer"] else []
        run(folder, compiler, *flags, *sanitizer, "-DFIXED", "-DSTRESSMIN_DISABLE", f"-I{SOURCE}/include", "-pthread", "-o", "twin")
        return result, sum(run(folder, "env", "ASAN_OPTIONS=detect_leaks=0", "./twin", seconds=10).returncode != 0 for _ in range(RUNS))


def main() -> None:
    parser = parser_with_build(__doc__)
    parser.add_argument("--time", default="15s", help="for the delays of each program")
    parser.add_argument("--programs", default="", help="a regular expression")
    parser.add_argument("--jobs", type=int, default=2, help="programs at once, which mostly sleep")
    options = parser.parse_args()
    sources = [each for each in sorted((SOURCE / "tests/programs/fail").iterdir()) if re.search(options.programs, each.name)]
    print("| Program | Delays | Failures | Without | Of the twin |\n|---|--:|--:|--:|--:|")
    reproduced = twin_failures = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda source: measure(options.build.resolve(), source, options.time), sources)
        for source, (result, failures) in zip(sources, results):
            native = result.get("native")
            cells = [len(result["delays"]), native["failures"], native["failures_without"], failures] if native else [result["error"]]
            print(f"| {source.stem} | " + " | ".join(map(str, cells)) + " |", flush=True)
            reproduced += native is not None
            twin_failures += failures
    print(f"\n{reproduced} of {len(sources)} are reproduced")
    sys.exit(twin_failures > 0)


if __name__ == "__main__":
    main()
