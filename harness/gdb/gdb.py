"""gdb's side of `stressmin replay --gdb`. The program's side is debugging.cpp."""

from __future__ import annotations

import shlex
from typing import NamedTuple

import gdb

# The words of stressmin_debugger, and of each thread's entry in it.
EVENT, STOP_AT, ENDED, THREADS = range(4)
REGISTERS = ["rip", "rsp", "rbx", "rbp", "r12", "r13", "r14", "r15"]
SYSTEM_LIBRARIES = ("/libstressmin.so", "/libc.so", "/libstdc++.so")
NEVER = 1 << 62


class Event(NamedTuple):
    thread: int
    text: str


def word(index: int) -> str:
    return f"((unsigned long*)&stressmin_debugger)[{index}]"


def read(expression: str) -> int:
    with gdb.with_parameter("language", "c"):
        return int(gdb.parse_and_eval(expression))


def name_of(thread: int) -> str:
    return f"thread {thread}" if thread else "main thread"


def select_users_frame() -> None:
    frame = gdb.newest_frame()
    while frame is not None:
        table = frame.find_sal().symtab
        library = gdb.solib_name(frame.pc()) or ""
        if table and "/libstressmin.so" not in library and "/libc.so" not in library:
            if not any(part in table.filename for part in ("/c++/", "/include/stressmin/")):
                frame.select()
                gdb.execute("frame")
                return
        frame = frame.older()
    select_users_machine_code()


def select_users_machine_code() -> None:
    frame = gdb.newest_frame()
    while frame is not None and any(name in (gdb.solib_name(frame.pc()) or "") for name in SYSTEM_LIBRARIES):
        frame = frame.older()
    if frame is not None:
        frame.select()
        gdb.execute("frame")


class Replay(gdb.Breakpoint):
    """Knows the whole run in advance, so the program needs to know only where to stop next."""

    def __init__(self, listing: str, critical: list[int]) -> None:
        # gdb would complain of a breakpoint in a library that is not loaded yet.
        gdb.events.new_objfile.connect(self.arm)
        with open(listing, encoding="utf-8") as file:
            self.failure, _, *rows = file.read().splitlines()
        # A long run has only some of its events. Positions count those, and users see their numbers.
        self.events = []
        self.numbers: list[int] = []
        for row in rows:
            number, thread, _, kind, detail, place = row.split("\t")
            self.numbers.append(int(number))
            self.events.append(Event(int(thread), " ".join(filter(None, [kind, detail, place and "at " + place]))))
        self.critical = [index + 1 for index in critical]
        self.wanted: int | None = None
        gdb.events.stop.connect(self.announce)

    def arm(self, event: gdb.NewObjFileEvent) -> None:
        if "/libstressmin.so" in event.new_objfile.filename:
            gdb.events.new_objfile.disconnect(self.arm)
            super().__init__("stressmin_debugger_stop", internal=True)
            self.silent = True

    def position(self) -> int:
        """The number of the event that is about to happen or has just happened."""
        return read(word(EVENT))

    def stop_next_at(self, number: int) -> None:
        read(f"{word(STOP_AT)} = {number}")

    def stop(self) -> bool:
        """The program also calls in once before its first event, to be told where to stop."""
        number = self.position()
        later = next((each for each in self.critical if each > number), NEVER)
        at_start = number == 0 and not read(word(ENDED))
        self.stop_next_at(self.wanted if at_start and self.wanted else later)
        self.wanted = None
        return not at_start

    def announce(self, event: gdb.StopEvent) -> None:
        if self not in getattr(event, "breakpoints", []):
            return
        number = self.position()
        if read(word(ENDED)):
            print(f"The run ends here: {self.failure}")
        else:
            mark = ", critical" if number in self.critical else ""
            thread, text = self.events[number - 1]
            print(f"Before event {self.numbers[number - 1]} of {self.numbers[-1]}{mark}: {name_of(thread)}: {text}")
        select_users_frame()

    def run_to(self, number: int) -> None:
        if gdb.selected_inferior().pid and number > self.position():
            self.stop_next_at(number)
            gdb.execute("continue")
        else:
            self.wanted = number
            with gdb.with_parameter("confirm", False):
                gdb.execute("run")

    def running_thread(self) -> int:
        return self.events[self.position() - 1].thread if self.position() else 0

    def live_threads(self) -> list[int]:
        past = self.events[: self.position() - 1]
        spawned = sum(event.text.startswith("spawn") for event in past)
        return sorted(set(range(spawned + 1)) - {event.thread for event in past if event.text == "finish"})


class Subcommand(gdb.Command):
    def __init__(self, name: str, replay: Replay) -> None:
        super().__init__(f"stressmin {name}", gdb.COMMAND_RUNNING)
        self.replay = replay

    @staticmethod
    def number(argument: str, allowed: range | list[int], what: str) -> int:
        if not argument.isdecimal() or int(argument) not in allowed:
            raise gdb.GdbError(f"Give the number of {what}.")
        return int(argument)

    @staticmethod
    def require_process() -> None:
        if not gdb.selected_inferior().pid:
            raise gdb.GdbError("The replay is over. `run` starts it again.")


class Threads(Subcommand):
    """List the test's threads, each with its next event."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.require_process()
        replay = self.replay
        upcoming: dict[int, str] = {}
        for number in range(len(replay.events), replay.position() - 1 + read(word(ENDED)), -1):
            upcoming[replay.events[number - 1].thread] = f"event {replay.numbers[number - 1]}: {replay.events[number - 1].text}"
        for thread in replay.live_threads():
            mark = "*" if thread == replay.running_thread() else " "
            print(f"{mark} {name_of(thread):12} {upcoming.get(thread, 'makes no further event')}")


class Backtrace(Subcommand):
    """Show the backtrace of one of the test's threads: stressmin bt N. The main thread is 0."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.require_process()
        thread = self.number(argument, self.replay.live_threads(), "a thread in `stressmin threads`")
        if thread == self.replay.running_thread():
            gdb.execute("backtrace")
            return
        entry = f"((unsigned long*){word(THREADS)} + {thread * len(REGISTERS)})"
        theirs = [read(f"{entry}[{i}]") for i in range(len(REGISTERS))]
        if theirs[0] == 0:
            print(f"{name_of(thread)} is not in the test's code: it is about to start, end or change calls.")
            return
        level = gdb.selected_frame().level()
        gdb.newest_frame().select()
        ours = [read(f"(unsigned long)${name}") for name in REGISTERS]
        try:
            self.load(theirs)
            gdb.execute("backtrace")
        finally:
            self.load(ours)
            gdb.execute(f"select-frame {level}")

    @staticmethod
    def load(values: list[int]) -> None:
        for name, value in zip(REGISTERS, values):
            gdb.newest_frame().select()
            read(f"(unsigned long)(${name} = {value})")


class RunToEvent(Subcommand):
    """Run to just before an event, from the start if it has passed: stressmin event N."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        numbers = self.replay.numbers
        number = self.number(argument, range(1, numbers[-1] + 1), f"an event, from 1 to {numbers[-1]}")
        if number not in numbers:
            raise gdb.GdbError(f"The trace does not hold event {number}; `show --format events` lists those it has.")
        self.replay.run_to(numbers.index(number) + 1)


class RunToSwitch(Subcommand):
    """Run to the next event of another thread."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.require_process()
        replay = self.replay
        running = replay.running_thread()
        later = range(replay.position(), len(replay.events))
        replay.run_to(next((i + 1 for i in later if replay.events[i].thread != running), NEVER))


class Stressmin(gdb.Command):
    """Move through a stressmin replay. `continue` runs to the next critical event."""


def pass_on(listing: str) -> None:
    """Has a wrapper isolate the program and set its variables. The shell that starts it must not get the runtime."""
    # In the C locale, gdb could not give Python a path that is not ASCII.
    gdb.execute("set host-charset UTF-8")
    with open(listing, encoding="utf-8") as file:
        gdb.execute("set exec-wrapper " + shlex.join(file.read().splitlines()))
    # The program's private files begin as the real ones, which gdb can read without privileges.
    gdb.execute("set sysroot /")


def begin(listing: str, critical: list[int]) -> None:
    # The test's threads are fibers, and the real ones that gdb would announce never run its code.
    for setting in ("print thread-events off", "print inferior-events off"):
        gdb.execute(f"set {setting}")
    # Rewritten code traps with SIGILL. Any other ends the run, and gdb stops there.
    gdb.execute("handle SIGILL nostop noprint pass", to_string=True)
    # System calls trap with SIGSYS, and the runtime decides what a broken pipe leads to.
    gdb.execute("handle SIGSYS SIGPIPE nostop noprint pass", to_string=True)
    replay = Replay(listing, critical)
    Stressmin("stressmin", gdb.COMMAND_RUNNING, gdb.COMPLETE_NONE, True)
    for name, kind in [("threads", Threads), ("bt", Backtrace), ("event", RunToEvent), ("switch", RunToSwitch)]:
        kind(name, replay)
    print("Commands: stressmin threads, stressmin bt N, stressmin event N, stressmin switch, continue")
    gdb.execute("run")
