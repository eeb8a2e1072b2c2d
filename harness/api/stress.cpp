// stressmin::stress.

#include <algorithm>
#include <stressmin/stressmin.hpp>
#include <thread>
#include <vector>

#include "harness/api/macros.hpp"
#include "monitor/engine/calls.hpp"
#include "monitor/engine/engine.hpp"
#include "monitor/engine/lifecycle.hpp"

namespace stressmin::detail {
namespace {

/// One thread of a `stress`.
struct Member {
  ThreadKey key;
  std::uint32_t role;
  const Team* team;
  pthread_t handle = 0;
  const std::vector<Member>* all = nullptr;
};

void make_call(Thread& self, const std::vector<Member>& members, const Member& origin,
               std::uint32_t iteration, bool in_prefix) {
  begin_call(self,
             {.id = {origin.key, iteration},
              .thread = self.index,
              .team = members.front().key,
              .role = origin.role,
              .phase = in_prefix ? Phase::prefix : Phase::concurrent},
             {});
  origin.team->invoke(origin.team->body);
  end_call(self, {});
}

void follow(Thread& self, const std::vector<Member>& members, const Script& script) {
  for (const CallId call : script.calls) {
    const auto origin = std::ranges::find(members, call.thread, &Member::key);
    if (origin != members.end()) make_call(self, members, *origin, call.iteration, script.prefix);
  }
}

void* run_member(void* argument) {
  const Member& member = *static_cast<const Member*>(argument);
  const Scenario& scenario = engine->plan().scenario;
  if (const Script* script = scenario.script_for(member.key, false)) {
    follow(*this_thread, *member.all, *script);
    return nullptr;
  }
  for (std::uint32_t iteration = 0;; ++iteration) {
    if (!scenario.removed_calls.empty()) iteration = scenario.next_kept({member.key, iteration});
    if (std::cmp_greater_equal(iteration, member.team->calls)) break;
    make_call(*this_thread, *member.all, member, iteration, false);
  }
  return nullptr;
}

void run_controlled(Thread& self, const std::vector<const Team*>& teams, Caller caller) {
  std::vector<Member> members;
  for (std::uint32_t role = 0; role < teams.size(); ++role) {
    for (int i = 0; i < teams[role]->threads && members.size() <= kMaxLiveThreads; ++i) {
      const auto spawn_number = static_cast<std::uint32_t>(self.spawned + members.size());
      members.push_back({.key = child_of(self.key, spawn_number),
                         .role = role,
                         .team = teams[role],
                         .all = &members});
    }
  }
  if (members.empty()) return;
  const ThreadKey first = members.front().key;
  // The threads' keys were worked out above, so what the prefix spawns is numbered after them.
  const std::uint32_t first_number = self.spawned;
  self.spawned += static_cast<std::uint32_t>(members.size());
  if (const Script* prefix = engine->plan().scenario.script_for(first, true)) {
    const CallState outer = std::exchange(self.call, {});
    follow(self, members, *prefix);
    self.call = outer;
  }
  const std::uint32_t next_number = std::exchange(self.spawned, first_number);
  for (Member& member : members) {
    // A reduced test is run many thousands of times, so its removed threads must cost nothing.
    if (engine->plan().scenario.removes(member.key)) {
      ++self.spawned;
      continue;
    }
    member.handle = lifecycle::spawn(
        self, {.routine = run_member, .argument = &member, .team = first, .role = member.role},
        caller);
  }
  self.spawned = next_number;
  for (const Member& member : members) {
    if (member.handle != 0) lifecycle::join(self, member.handle, caller);
  }
}

void run_on_real_threads(const std::vector<const Team*>& teams) {
  std::vector<std::jthread> threads;
  for (const Team* team : teams) {
    for (int i = 0; i < team->threads; ++i) {
      threads.emplace_back([team] {
        for (int call = 0; call < team->calls; ++call) team->invoke(team->body);
      });
    }
  }
}

}  // namespace

void run_teams(const Team* teams, std::size_t count, std::size_t stride) {
  if (this_thread != nullptr) {
    engine->set_up().offer_checkpoint();
    engine->end_set_up();
  }
  std::vector<const Team*> list;
  for (std::size_t i = 0; i < count; ++i) {
    list.push_back(
        reinterpret_cast<const Team*>(reinterpret_cast<const char*>(teams) + i * stride));
    if (list.back()->threads < 0 || list.back()->calls < 0) {
      reject_argument("stress needs counts of threads and calls that are not negative");
    }
  }
  if (this_thread == nullptr) return run_on_real_threads(list);
  run_controlled(*this_thread, list, Caller::here());
}

}  // namespace stressmin::detail
