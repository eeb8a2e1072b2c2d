// Account: the running example of the minimizer paper, on std::mutex.
//
// The fault: transfer credits the other account without taking that account's lock.
// Smallest failure: 2 threads, 3 calls, 1 preemption. A transfer needs money to move, so a deposit
// comes first. Then a second deposit lands between the transfer's read and write, and is lost.

#include <algorithm>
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
      transfer_with_both_locks(to, money);
    } else {
      const std::lock_guard lock(mutex_);
      if (amount_ < money) return;
      amount_ -= money;
      to.amount_ += money;
    }
  }

  [[nodiscard]] long amount() const {
    const std::lock_guard lock(mutex_);
    return amount_;
  }

 private:
  void transfer_with_both_locks(Account& to, long money) {
    if (&to == this) return;
    const std::lock_guard first(std::min(this, &to)->mutex_);
    const std::lock_guard second(std::max(this, &to)->mutex_);
    if (amount_ < money) return;
    amount_ -= money;
    to.amount_ += money;
  }

  mutable std::mutex mutex_;
  long amount_ = 0;
};

STRESS_TEST(account) {
  Account bank[3];
  stress_bank(bank);
}

STRESS_TEST(account_generated) {
  using namespace stressmin;
  linearizable([] { return Account(); }, method("deposit", &Account::deposit, 400),
               method("withdraw", &Account::withdraw, 100),
               method("transfer", &Account::transfer, 200), method("amount", &Account::amount));
}
