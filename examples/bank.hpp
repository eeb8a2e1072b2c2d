#pragma once

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

/// The minimizer paper's stress test of three accounts. No money may appear or vanish.
template <class Account>
void stress_bank(Account (&bank)[3]) {
  long expected = 0;
  stressmin::stress(kThreads, kCalls, [&] {
    const int operation = stressmin::pick(3);
    const int a = stressmin::pick(3);
    if (operation == 0) {
      STRESS_CALL("deposit", a) {
        bank[a].deposit(400);
        STRESS_QUIET { expected += 400; }
      }
    } else if (operation == 1) {
      STRESS_CALL("withdraw", a) {
        const bool paid = bank[a].withdraw(100);
        STRESS_QUIET { expected -= paid ? 100 : 0; }
      }
    } else {
      const int b = stressmin::pick(3);
      STRESS_CALL("transfer", a, b) {
        bank[a].transfer(bank[b], 200);
      }
    }
  });
  const long total = bank[0].amount() + bank[1].amount() + bank[2].amount();
  STRESS_CHECK(total == expected);
}
