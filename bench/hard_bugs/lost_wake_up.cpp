// N producers ring the consumer only if it has said that it sleeps, and it says so after it has
// found nothing. Any later producer rings anyway, so only the last one's call can be lost.

#include <semaphore.h>

#include <atomic>

#include "suite.hpp"

namespace {

template <bool Fixed>
void lost_wake_up(int producers) {
  std::atomic<int> items = 0;
  std::atomic<bool> asleep = false;
  sem_t bell;
  sem_init(&bell, 0, 0);
  const auto produce = [&] {
    ++items;
    if (asleep.exchange(false)) sem_post(&bell);
  };
  const auto consume = [&] {
    for (int left = producers; (left -= items.exchange(0)) > 0;) {
      asleep = true;
      if (!Fixed || items == 0) sem_wait(&bell);
    }
  };
  run_many_and_one(producers, produce, consume);
}

}  // namespace

HARD_BUG(lost_wake_up, 3)    // needs 1
HARD_BUG(lost_wake_up, 10)   // needs 1
HARD_BUG(lost_wake_up, 100)  // needs 1
