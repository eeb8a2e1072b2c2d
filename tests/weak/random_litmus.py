#!/usr/bin/env python3
"""Prints seeded random programs, each with its outcomes under C++ and on x86 by the axioms of rc11.py.

Each line has a program and two lists of outcomes, with tabs between them.
"""

import random
import sys

from rc11 import judge, parse


def operation(draw, value):
    location = draw.choice("xy")
    kind = draw.choice("RRRWWWWXACF")
    if kind == "R":
        return f"R{location}:{draw.choice(['rlx', 'rlx', 'acq', 'sc'])}"
    if kind == "W":
        return f"W{location}={value}:{draw.choice(['rlx', 'rlx', 'rel', 'sc'])}"
    if kind == "F":
        return f"F:{draw.choice(['acq', 'rel', 'ar', 'sc'])}"
    order = draw.choice(["rlx", "acq", "rel", "ar", "sc"])
    if kind == "C":
        failure = draw.choice({"rlx": ["rlx"], "rel": ["rlx"], "sc": ["rlx", "acq", "sc"]}.get(order, ["rlx", "acq"]))
        return f"C{location}={draw.randrange(3)}>{value}:{order}/{failure}"
    return f"{kind}{location}{'=' if kind == 'X' else '+'}{value}:{order}"


def main(seed, count):
    draw = random.Random(seed)
    while count > 0:
        values = iter(range(1, 10))
        lengths = draw.choice([(2, 2), (2, 3), (3, 3), (3, 3), (1, 2, 2), (2, 2, 2)])
        text = " | ".join(" ".join(operation(draw, next(values)) for _ in range(length)) for length in lengths)
        outcomes = judge(parse(text)).outcomes
        # Most programs have no weak outcome at all, so only some of those are kept.
        if outcomes["insert"] == outcomes["sc"] and draw.randrange(8) != 0:
            continue
        lists = (";".join(" ".join(map(str, each)) for each in sorted(outcomes[model])) for model in ("insert", "tso"))
        print(text, *lists, sep="\t")
        count -= 1


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
