#include "explain/report/contention.hpp"

#include <algorithm>
#include <utility>

#include "trace/generated.hpp"
#include "trace/names.hpp"

namespace stressmin {

bool has_user_frame(const Run& run, const Event& event) {
  // The class under a generated test may itself be one of the standard library's.
  if (event.call != kNone && run.calls[event.call].team == generated::kTeam) return true;
  return event.call_stack != kNone && !run.call_stacks[event.call_stack].source.empty();
}

Contention::Contention(const Run& run) : run_(run) {
  std::vector<std::size_t> spawned_at(run.threads.size());
  for (std::size_t i = 0; i < run.events.size(); ++i) {
    const Event& event = run.events[i];
    if (event.kind == EventKind::spawn && event.value != kNone) spawned_at[event.value] = i;
    if (accesses_memory(event.kind) && has_user_frame(run, event))
      uses_[key_of(i)].add_user(event.thread, i);
  }
  for (std::size_t i = 0; i < run.events.size(); ++i) {
    const Event& event = run.events[i];
    if (!accesses_memory(event.kind) || !modifies_object(event) || !has_user_frame(run, event))
      continue;
    Use& use = uses_[key_of(i)];
    const ThreadIndex rival = use.eldest == event.thread ? use.second : use.eldest;
    if (rival == kNone || spawned_at[rival] > i) continue;
    // What one thread prepares for another that it then starts is no more contended than a local.
    use.contended |= use.has_more_users || use.last_of_eldest > spawned_at[use.second];
  }
  add_uses_by_handlers();
}

void Contention::add_uses_by_handlers() {
  // A handler's call stacks end where the runtime has called it, so its function is their root.
  const auto root_of = [&](const Event& event) -> const std::string& {
    return run_.call_stacks[event.call_stack].source.back().function;
  };
  std::unordered_map<ThreadIndex, std::size_t> last_signal;
  std::unordered_map<std::uint64_t, std::size_t> last_use;
  for (std::size_t i = 0; i < run_.events.size(); ++i) {
    const Event& event = run_.events[i];
    if (event.kind == EventKind::signal) last_signal[event.thread] = i;
    if (!accesses_memory(event.kind) || !has_user_frame(run_, event) || event.call_stack == kNone ||
        run_.call_stacks[event.call_stack].source.empty())
      continue;
    const std::size_t earlier = std::exchange(last_use.try_emplace(key_of(i), i).first->second, i);
    const auto signal = last_signal.find(event.thread);
    if (signal != last_signal.end() && earlier < signal->second && modifies_object(event) &&
        root_of(event) != root_of(run_.events[earlier]))
      uses_[key_of(i)].contended = true;
  }
}

bool Contention::at(std::size_t event) const {
  const auto found = uses_.find(key_of(event));
  return found != uses_.end() && found->second.contended;
}

void Contention::Use::add_user(ThreadIndex thread, std::size_t event) {
  if (thread <= eldest) last_of_eldest = event;
  if (thread < eldest) std::swap(thread, eldest);
  if (thread == eldest) return;
  has_more_users |= second != kNone && thread != second;
  second = std::min(second, thread);
}

std::uint64_t Contention::key_of(std::size_t event) const {
  const std::uint64_t address = run_.events[event].address;
  const ObjectName* object = object_at(run_, address, event);
  return object == nullptr || object->origin == kNone ? address : mix(address, object->since);
}

}  // namespace stressmin
