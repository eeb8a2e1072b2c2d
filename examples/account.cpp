// Account: the running example of the minimizer paper, on std::mutex.
//
// The fault: transfer credits the other account without taking that account's lock.
// Smallest failure: 2 threads, 3 calls, 1 preemption. A transfer needs money to move, so a deposit
// comes first. Then a second deposit lands between the transfer's read and write, and is lost.

#include <mutex>

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

class Account {
 public:
  void deposit(long money) {
    const std::lock_guard lock(mutex_);
    amount_ += money;
  }

  bool withdraw(long money) {
    const std::lock_guard lock(mutex_);
    if (amount_ < money) return false;
    amount_ -= money;
    return true;
  }

  void transfer(Account& to, long money) {
    if constexpr (kFixed) {
      if (withdraw(money)) to.deposit(money);
    } else {
      const std::lock_guard lock(mutex_);
      if (amount_ < money) return;
      amount_ -= money;
      to.amount_ += money;
    }
  }

  [[nodiscard]] long amount() const { return amount_; }

 private:
  std::mutex mutex_;
  long amount_ = 0;
};

STRESS_TEST(account) {
  Account bank[3];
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
