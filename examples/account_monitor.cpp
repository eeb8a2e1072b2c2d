// Account again, on the monitor library. It needs no instrumentation: link stressmin::main.
//
// The fault: transfer credits the other account without entering that account's monitor.
// Smallest failure: 2 threads, 3 calls, 1 preemption, as in account.cpp.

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
      if (withdraw(money)) to.deposit(money);
    } else {
      const auto guard = monitor_.enter();
      if (withdraw(money)) to.amount_ += money;
    }
  }

  [[nodiscard]] long amount() const { return amount_; }

 private:
  stressmin::Monitor monitor_;
  stressmin::Shared<long> amount_;
};

STRESS_TEST(account) {
  Account bank[] = {Account("alice"), Account("bob"), Account("carol")};
  stress_bank(bank);
}
