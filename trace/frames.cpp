#include "trace/frames.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <map>

namespace stressmin {
namespace {

bool mentions_any(std::string function, std::span<const std::string_view> words) {
  for (char& c : function) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::any_of(
      words, [&](std::string_view word) { return function.find(word) != std::string::npos; });
}

bool is_on_primitive(EventKind kind) {
  return (has_object(kind) && !accesses_memory(kind)) || kind == EventKind::timeout;
}

/// What a function has done in a run, by itself or through those that it calls.
struct Conduct {
  std::set<std::uint32_t> lines;  // of its operations on primitives, apart from try_lock
  bool uses_condition = false;
  bool locks = false;
  bool unlocks = false;
  bool writes = false;
  bool does_more = false;
};

}  // namespace

bool same_line(const SourceLine& a, const SourceLine& b) {
  return a.line == b.line && a.file == b.file && a.function == b.function &&
         (!a.file.empty() || a.code.offset == b.code.offset);
}

bool same_lines(Frames a, Frames b) { return std::ranges::equal(a, b, same_line); }

std::optional<CommonFrame> common_frame(Frames first, Frames second) {
  for (std::size_t i = 0; i < first.size(); ++i) {
    for (std::size_t j = 0; j < second.size(); ++j) {
      if (first[i].function.empty() || first[i].function != second[j].function) continue;
      const std::size_t callers = std::min(first.size() - i, second.size() - j) - 1;
      if (same_lines(first.subspan(i + 1, callers), second.subspan(j + 1, callers)))
        return CommonFrame{i, j};
    }
  }
  return std::nullopt;
}

std::string_view unqualified(std::string_view function) {
  if (function.ends_with("<lambda>")) return "operator()";
  function = function.substr(0, function.find('<', 1));
  const std::size_t colons = function.rfind("::");
  return colons == std::string_view::npos ? function : function.substr(colons + 2);
}

Frames without_allocators(Frames frames) {
  constexpr auto kWords = std::to_array<std::string_view>({"alloc", "operator new", "strdup"});
  while (frames.size() > 1 &&
         mentions_any(std::string(unqualified(frames.front().function)), kWords))
    frames = frames.subspan(1);
  return frames;
}

Wrappers::Wrappers(const Run& run) {
  std::vector<std::uint64_t> kinds(run.call_stacks.size());  // one bit for each that was seen there
  const auto note = [&](CallStackIndex stack, EventKind kind) {
    if (stack != kNone) kinds[stack] |= std::uint64_t{1} << static_cast<unsigned>(kind);
  };
  for (const Event& event : run.events) note(event.call_stack, event.kind);
  if (run.failure) {
    for (const Waiter& waiter : run.failure->waiters) note(waiter.call_stack, waiter.operation);
  }

  std::map<std::string, Conduct> conducts;
  for (std::size_t stack = 0; stack < kinds.size(); ++stack) {
    for (std::uint64_t left = kinds[stack]; left != 0; left &= left - 1) {
      const auto kind = static_cast<EventKind>(std::countr_zero(left));
      for (const SourceLine& frame : run.call_stacks[stack].source) {
        Conduct& conduct = conducts[frame.function];
        if (is_on_primitive(kind) && kind != EventKind::try_lock) conduct.lines.insert(frame.line);
        conduct.uses_condition |= acts_on_condition(kind) || kind == EventKind::free;
        conduct.locks |= kind == EventKind::lock;
        conduct.unlocks |= kind == EventKind::unlock;
        conduct.writes |= kind == EventKind::write;
        conduct.does_more |=
            !is_on_primitive(kind) && !is_plain_access(kind) && kind != EventKind::clock;
      }
    }
  }

  constexpr auto kWords = std::to_array<std::string_view>(
      {"lock", "mutex", "guard", "cond", "wait", "signal", "broadcast", "notify", "acquire",
       "release", "sem", "free", "operator delete"});
  for (const auto& [function, conduct] : conducts) {
    // A guard or a checked mutex keeps notes of its own.
    if (conduct.lines.size() <= 1 && !conduct.does_more && !(conduct.locks && conduct.unlocks) &&
        !(conduct.writes && conduct.uses_condition) && mentions_any(function, kWords))
      functions_.insert(function);
  }
}

Frames Wrappers::callers_of(const CallStack& stack, EventKind kind) const {
  Frames frames = stack.source;
  while (is_on_primitive(kind) && frames.size() > 1 && functions_.contains(frames.front().function))
    frames = frames.subspan(1);
  return frames;
}

}  // namespace stressmin
