// Account again, on the monitor library. It needs no instrumentation: link stressmin::main.
//
// The fault: transfer credits the other account without entering that account's monitor.
// Smallest failure: 2 threads, 3 calls, 1 preemption, as in account.cpp.

#include <algorithm>
#include <string>

#include <stressmin/stressmin.hpp>

#include "bank.hpp"

class Account {
 public:
  explicit Account(const std::string& name) : monitor_(name), amount_(name + ".amount", 0) {}

  void deposit(long money) {
    const auto guard = monitor_.enter();
    amount_ += money;
  }

  bool withdraw(long money) {
    const auto guard = monitor_.enter();
    if (amount_ < money) return false;
    amount_ -= money;
    return true;
  }

  void transfer(Account& to, long money) {
    if constexpr (kFixed) {
      const auto first = std::min(this, &to)->monitor_.enter();
      const auto second = std::max(this, &to)->monitor_.enter();
      if (withdraw(money)) to.deposit(money);
    } else {
      const auto guard = monitor_.enter();
      if (withdraw(money)) to.amount_ += money;
    }
  }

  [[nodiscard]] long amount() const {
    const auto guard = monitor_.enter();
    return amount_;
  }

 private:
  mutable stressmin::Monitor monitor_;
  stressmin::Shared<long> amount_;
};

STRESS_TEST(account) {
  Account bank[] = {Account("alice"), Account("bob"), Account("carol")};
  stress_bank(bank);
}

STRESS_TEST(account_monitor_generated) {
  using namespace stressmin;
  linearizable([] { return Account("account"); }, method("deposit", &Account::deposit, 400),
               method("withdraw", &Account::withdraw, 100),
               method("transfer", &Account::transfer, 200), method("amount", &Account::amount));
}
