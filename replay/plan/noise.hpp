#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/event.hpp"
#include "trace/set_of.hpp"

// The settings of noise injection, in the terms of Fiedor, Hrubá, Křena, Letko, Ur and Vojnar,
// "Advances in Noise-based Testing of Concurrent Software", section 4.

namespace stressmin {

/// Where noise goes.
enum class Placement : std::uint8_t {
  random_all,
  shared_all,
  shared_one,
  coverage,
  read_write,
  pattern
};

inline constexpr auto kPlacementNames = std::to_array<std::string_view>(
    {"random-all", "sharedVar-all", "sharedVar-one", "coverage-based", "read/write", "pattern"});

/// What it does there.
enum class Seeding : std::uint8_t {
  yield,
  sleep,
  wait,
  busy_wait,
  synch_yield,
  priority,
  barrier,
  mixed,
  halt_one_thread,
  inverse,
  timeout_tamper,
};

inline constexpr auto kSeedingNames = std::to_array<std::string_view>(
    {"yield", "sleep", "wait", "busyWait", "synchYield", "priority", "barrier", "mixed",
     "haltOneThread", "inverseNoise", "timeoutTamper"});

/// The kinds of operation that can have settings of their own. The first three touch memory.
enum class Target : std::uint8_t {
  read,
  write,
  update,
  lock,
  unlock,
  wait,
  notify,
  semaphore,
  barrier,
  once,
  spawn,
  join,
  sleep,
  descriptor,
};

inline constexpr auto kTargetNames = std::to_array<std::string_view>(
    {"read", "write", "update", "lock", "unlock", "wait", "notify", "semaphore", "barrier", "once",
     "spawn", "join", "sleep", "descriptor"});

std::optional<Target> target_of(EventKind kind);

inline constexpr std::uint32_t kHighestFrequency = 1000;
inline constexpr std::uint32_t kHighestStrength = 1000;

/// Any part may be left open.
struct NoiseRule {
  /// Fills the open parts.
  void inherit(const NoiseRule& other);
  bool operator==(const NoiseRule&) const = default;

  SetOf<Seeding> seedings;
  std::optional<std::uint32_t> frequency;
  std::optional<std::uint32_t> strength;
  std::optional<bool> has_random_strength;
};

struct Noise {
  /// Settings with nothing left open, as a search with none draws them for each run.
  static Noise at_random(Random& random, bool may_tamper);

  void inherit(const Noise& other);
  [[nodiscard]] bool tampers() const;
  bool operator==(const Noise&) const = default;

  SetOf<Placement> placements;
  NoiseRule general;
  std::array<NoiseRule, kTargetNames.size()> rules;  // by Target, over `general`
};

}  // namespace stressmin
