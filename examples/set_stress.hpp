#pragma once

#include <array>

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

/// Inserts, erases and looks up a few keys. At the end, a key must be there exactly if it was
/// inserted once more often than it was erased.
template <class Set>
void stress_set(Set& set) {
  constexpr int kKeys = 16;
  std::array<int, kKeys> balance{};
  stressmin::stress(kThreads, kCalls, [&] {
    const int operation = stressmin::pick(3);
    const int key = stressmin::pick(kKeys);
    int change = 0;
    if (operation == 0) {
      STRESS_CALL("insert", key) {
        change = set.insert(key) ? 1 : 0;
      }
    } else if (operation == 1) {
      STRESS_CALL("erase", key) {
        change = set.erase(key) ? -1 : 0;
      }
    } else {
      STRESS_CALL("contains", key) {
        set.contains(key);
      }
    }
    STRESS_QUIET { balance[key] += change; }
  });
  for (int key = 0; key < kKeys; ++key) STRESS_CHECK(balance[key] == (set.contains(key) ? 1 : 0));
}
