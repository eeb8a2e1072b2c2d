// Lottery: each player draws a ticket number of their own, on the monitor library.
//
// The fault: the number is generated inside the monitor, but handed over through a shared field
// that is read after leaving it.
// Smallest failure: 2 threads, 2 calls, 1 preemption. The second draw overwrites the field before
// the first has read it, and both players get the same ticket.

#include <unordered_set>

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

class Lottery {
 public:
  unsigned draw() {
    {
      const auto guard = monitor_.enter();
      number_ = number_ * 1664525U + 1013904223U;  // takes every value before any repeats
      if (kFixed) return number_;
    }
    return number_;
  }

 private:
  stressmin::Monitor monitor_{"lottery"};
  stressmin::Shared<unsigned> number_{"number", 1};
};

STRESS_TEST(lottery) {
  Lottery lottery;
  std::unordered_set<unsigned> tickets;
  std::size_t players = 0;
  stressmin::stress(kThreads, kCalls, [&] {
    STRESS_CALL("draw") {
      const unsigned ticket = lottery.draw();
      STRESS_QUIET {
        tickets.insert(ticket);
        ++players;
      }
    }
  });
  STRESS_CHECK(tickets.size() == players);
}

STRESS_TEST(lottery_generated) {
  using namespace stressmin;
  linearizable([] { return Lottery(); }, method("draw", &Lottery::draw));
}
