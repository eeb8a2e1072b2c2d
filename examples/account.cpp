// Account: the running example of the minimizer paper, on std::mutex.
//
// The fault: transfer credits the other account without taking that account's lock.
// Smallest failure: 2 threads, 3 calls, 1 preemption. A transfer needs money to move, so a deposit
// comes first. Then a second deposit lands between the transfer's read and write, and is lost.

#include <mutex>

#include <stressmin/stressmin.hpp>

#include "bank.hpp"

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
  stress_bank(bank);
}
