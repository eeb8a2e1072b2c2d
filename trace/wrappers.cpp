#include "trace/wrappers.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace stressmin {
namespace {

bool is_on_primitive(EventKind kind) {
  return (has_object(kind) && !accesses_memory(kind)) || kind == EventKind::timeout;
}

/// What a function has done in a run, by itself or through those that it calls.
struct Conduct {
  void note(EventKind kind, std::uint32_t line) {
    if (is_on_primitive(kind) && kind != EventKind::try_lock) lines.insert(line);
    locks |= kind == EventKind::lock || kind == EventKind::lock_shared;
    unlocks |= kind == EventKind::unlock;
    waits |= kind == EventKind::wait;
    frees |= kind == EventKind::free;
    uses_a_lock |= takes_lock(kind) || kind == EventKind::unlock;
    reads |= kind == EventKind::read;
    writes |= kind == EventKind::write;
    does_more |= !is_on_primitive(kind) && !is_plain_access(kind) && kind != EventKind::clock;
  }

  [[nodiscard]] bool works() const { return lines.size() > 1 || does_more || (locks && unlocks); }

  [[nodiscard]] bool is_of_a_wrapper() const {
    if (works() || !(has_returned || waits)) return false;
    if (frees) return !reads && !writes;
    if (uses_a_lock && !waits) return !works_under_its_lock || hands_its_lock_on;
    return !writes && !tests_shared_state;
  }

  std::set<std::uint32_t> lines;  // of its operations on primitives, apart from try_lock
  bool locks = false;
  bool unlocks = false;
  bool waits = false;
  bool frees = false;
  bool uses_a_lock = false;
  bool reads = false;
  bool writes = false;
  bool does_more = false;
  bool has_returned = false;  // after such an operation
  bool works_under_its_lock = false;
  bool hands_its_lock_on = false;
  bool tests_shared_state = false;
};

/// Follows the threads of a run into and out of their functions.
class ConductFinder {
 public:
  explicit ConductFinder(const Run& run) : run_(run), calls_(run.threads.size()) {
    for (const CallStack& stack : run.call_stacks) {
      std::vector<Frame>& frames = frames_.emplace_back(stack.source.size());
      std::uint64_t caller = 0;
      for (std::size_t depth = frames.size(); depth-- > 0;) {
        const SourceLine& source = stack.source[depth];
        frames[depth] = {&conducts_[source.function], caller};
        caller =
            mix(hash_text(source.function), source.file.empty() ? source.code.offset : source.line);
      }
    }
  }

  std::map<std::string, Conduct> find() && {
    auto gap = run_.gaps.begin();
    for (std::size_t index = 0; index < run_.events.size(); ++index) {
      for (; gap != run_.gaps.end() && gap->before <= index; ++gap)
        std::ranges::fill(calls_, std::vector<OpenCall>());
      follow(run_.events[index]);
    }
    if (run_.failure) {
      for (const Waiter& waiter : run_.failure->waiters)
        arrive(waiter.thread, waiter.call_stack, waiter.operation);
    }
    return std::move(conducts_);
  }

 private:
  /// A function, as it was called from one line.
  struct Frame {
    Conduct* function = nullptr;
    std::uint64_t caller = 0;  // a hash of that line

    bool operator==(const Frame&) const = default;
  };

  /// A call that has made an operation on a primitive, and has not been seen to return.
  struct OpenCall {
    Frame frame;
    bool has_locked;
  };

  struct Reader {
    Conduct* function;
    ThreadIndex thread;

    auto operator<=>(const Reader&) const = default;
  };

  [[nodiscard]] std::span<const Frame> frames_of(CallStackIndex stack) const {
    return stack == kNone ? std::span<const Frame>() : frames_[stack];
  }

  /// The thread has come to an operation, which it need not have made.
  void arrive(ThreadIndex thread, CallStackIndex stack, EventKind kind) {
    const std::span<const Frame> frames = frames_of(stack);
    for (std::size_t depth = 0; depth < frames.size(); ++depth)
      frames[depth].function->note(kind, run_.call_stacks[stack].source[depth].line);
    std::erase_if(calls_[thread], [&](const OpenCall& call) {
      const bool has_returned = std::ranges::count(frames, call.frame) == 0;
      call.frame.function->has_returned |= has_returned;
      return has_returned;
    });
  }

  void follow(const Event& event) {
    arrive(event.thread, event.call_stack, event.kind);
    const std::span<const Frame> frames = frames_of(event.call_stack);
    if (accesses_memory(event.kind)) {
      follow_access(event, frames);
    } else if (is_on_primitive(event.kind)) {
      follow_primitive(event, frames);
    }
  }

  void follow_access(const Event& event, std::span<const Frame> frames) {
    for (const OpenCall& call : calls_[event.thread])
      call.frame.function->works_under_its_lock |= call.has_locked;
    if (event.kind == EventKind::read) {
      for (const Frame& frame : frames) {
        if (!frame.function->does_more && !frame.function->writes)
          readers_[event.address].insert({frame.function, event.thread});
      }
    } else if (const auto found = readers_.find(event.address);
               found != readers_.end() && modifies_object(event)) {
      for (const Reader& reader : found->second)
        reader.function->tests_shared_state |= reader.thread != event.thread;
    }
  }

  void follow_primitive(const Event& event, std::span<const Frame> frames) {
    const bool has_locked = takes_lock(event.kind) && (event.flags & kFailed) == 0;
    std::vector<OpenCall>& open = calls_[event.thread];
    for (const Frame& frame : frames) {
      std::erase_if(open, [&](const OpenCall& call) { return call.frame == frame; });
      open.push_back({frame, has_locked});
      frame.function->locks |= has_locked;
    }
    if (has_locked) {
      takers_[event.address] = event.call_stack;
    } else if (const auto taker = takers_.find(event.address);
               event.kind == EventKind::unlock && taker != takers_.end()) {
      for (const Frame& frame : frames_of(taker->second)) frame.function->hands_its_lock_on = true;
    }
  }

  const Run& run_;
  std::map<std::string, Conduct> conducts_;
  std::vector<std::vector<Frame>> frames_;                       // by call stack
  std::vector<std::vector<OpenCall>> calls_;                     // by thread
  std::unordered_map<std::uint64_t, std::set<Reader>> readers_;  // by address
  std::unordered_map<std::uint64_t, CallStackIndex> takers_;     // the latest, by lock
};

}  // namespace

Wrappers::Wrappers(const Run& run) {
  for (const auto& [function, conduct] : ConductFinder(run).find()) {
    if (!function.empty() && conduct.is_of_a_wrapper()) functions_.insert(function);
    if (conduct.works() && !conduct.lines.empty()) workers_.insert(function);
  }
}

Frames Wrappers::callers_of(const CallStack& stack, EventKind kind) const {
  Frames frames = stack.source;
  while (is_on_primitive(kind) && frames.size() > 1 && functions_.contains(frames.front().function))
    frames = frames.subspan(1);
  return frames;
}

}  // namespace stressmin
