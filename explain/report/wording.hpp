#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "trace/frames.hpp"
#include "trace/sameness.hpp"
#include "trace/trace.hpp"

// The phrases that all formats share. They contain the user's text as it is: each format makes it
// safe in its own way.

namespace stressmin {

/// Returns text such as "10,000"
std::string grouped(std::uint64_t number);

/// Returns text such as "1 call", "10,000 calls"
std::string counted(std::uint64_t number, std::string_view noun);

/// Returns text such as "2.5 ms"
std::string describe(std::chrono::nanoseconds time);

/// Returns text such as "2 threads, 3 calls, 1 preemption"
std::string describe(const RunSize& size);

/// Returns the size of the failing run and, if it was minimized, of the original.
std::string describe_size(const Trace& trace);

/// Returns "still fails", "no longer fails" or "fails in another way".
std::string_view describe(Retest result);

/// Returns text such as "the trace holds 32,768 of the run's 80,000,017 events"
std::string describe_kept_part(const Run& run);

/// Returns the name of the test, or else that of the program, and says if that is a mutant.
std::string title_of(const Program& program);

/// Returns text such as "check failed at bank.cpp:31: total == expected (400 vs 800)"
std::string describe(const Failure& failure);

/// Returns text such as "account.hpp:27", or in a binary "bank+0x12ab: add [rdi], eax"
std::string describe_location(const Run& run, Frames frames);

/// Returns text such as "main thread", or "thread 2 (worker)" if the test has named it.
std::string heading_of(const Run& run, ThreadIndex thread);

/// Returns the value that the event has read or left, as a number or as a pointer, if it has one.
std::string value_of(const Run& run, std::size_t index);

/// Returns what follows the event's kind: its object and value, its call, or the thread that it
/// acts on.
std::string detail_of(const Run& run, std::size_t event);

std::string text_of(const Call& call);

/// Returns text such as "pop() -> 3", "pop() throws Empty", "pop() blocks", or just "push(3)".
std::string with_answer(const Call& call, const Answer& answer);

/// Returns a word that a POSIX shell reads as this text.
std::string quoted_for_shell(const std::string& text);

/// Returns a word that a POSIX shell and a command read as this path.
std::string shell_word(const std::string& text);

}  // namespace stressmin
