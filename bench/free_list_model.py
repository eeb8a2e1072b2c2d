#!/usr/bin/env python3
"""Finds the fewest preemptions with which hard_bugs/free_list.cpp fails, by a search of all its states."""

import argparse
from collections import deque
from typing import NamedTuple

CLAIMED = -1
LAST_SLOT = 2


class Thread(NamedTuple):
    round: int = 0
    step: str = "load top"
    slot: int = 0
    seen: int = 0


class Memory(NamedTuple):
    top: int = 0
    links: tuple[int, ...] = (1, 2, 3)
    in_use: frozenset[int] = frozenset()


def take_step(thread: Thread, memory: Memory) -> tuple[Thread, Memory] | None:
    """Returns None if the check fails."""
    slot, seen, next_round = thread.slot, thread.seen, Thread(thread.round + 1)

    def at(step: str, value: int = 0) -> Thread:
        return Thread(thread.round, step, slot, value)

    def linked(value: int) -> Memory:
        return memory._replace(links=(*memory.links[:slot], value, *memory.links[slot + 1 :]))

    match thread.step:
        case "load top":
            return next_round if memory.top == LAST_SLOT else Thread(thread.round, "claim", memory.top), memory
        case "claim":
            return next_round if memory.links[slot] == CLAIMED else at("swing", memory.links[slot]), linked(CLAIMED)
        case "swing":
            return (at("use"), memory._replace(top=seen)) if memory.top == slot else (at("put back", seen), memory)
        case "put back":
            return next_round, linked(seen)
        case "use":
            return None if slot in memory.in_use else (at("end use"), memory._replace(in_use=memory.in_use | {slot}))
        case "end use":
            return at("load again"), memory._replace(in_use=memory.in_use - {slot})
        case "load again":
            return at("link", memory.top), memory
        case "link":
            return at("give back", seen), linked(seen)
    return (next_round, memory._replace(top=slot)) if memory.top == seen else (at("link", memory.top), memory)


def fewest_preemptions(rounds: int) -> int | None:
    """The running thread comes first in each state. A step costs nothing, and leaving a live thread one."""
    queue = deque([(0, (Thread(), Thread(), Thread()), Memory())])
    visited: set[tuple[tuple[Thread, Thread, Thread], Memory]] = set()
    while queue:
        cost, (running, *others), memory = queue.popleft()
        state = ((running, min(others), max(others)), memory)
        if state in visited:
            continue
        visited.add(state)
        is_live = running.round < rounds
        if is_live:
            after = take_step(running, memory)
            if after is None:
                return cost
            queue.appendleft((cost, (after[0], others[0], others[1]), after[1]))
        for chosen, other in (others, others[::-1]):
            (queue.append if is_live else queue.appendleft)((cost + is_live, (chosen, running, other), memory))
    return None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rounds", type=int)
    print(fewest_preemptions(parser.parse_args().rounds))
