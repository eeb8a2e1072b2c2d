// A ledger is copied on write, and its versions come from a fixed pool and are counted by
// reference. A reader takes a reference unless the count is zero, but does not check that the
// version is still the current one. If the version has been released and claimed again in between,
// the reader sees a draft that a writer is still changing. The bug needs two preemptions. The code
// uses only atomics, and has no data race.

#include <array>
#include <atomic>

#include "../suite.hpp"

namespace {

template <bool Fixed>
class VersionedLedger {
 public:
  static constexpr int kAccounts = 4;

  VersionedLedger() { current_ = claim(); }

  /// Adds up the accounts of one version.
  int total() {
    Version* version = acquire();
    int sum = 0;
    for (const std::atomic<int>& balance : version->balances) sum += balance;
    release(version);
    return sum;
  }

  int balance(int account) {
    Version* version = acquire();
    const int result = version->balances[account];
    release(version);
    return result;
  }

  void transfer(int from, int to, int amount) {
    Version* draft = claim();
    for (bool published = false; !published;) {
      Version* base = acquire();
      for (int i = 0; i < kAccounts; ++i) draft->balances[i] = base->balances[i].load();
      draft->balances[from] -= amount;
      draft->balances[to] += amount;
      Version* expected = base;
      published = current_.compare_exchange_strong(expected, draft);
      // The ledger's own reference passes from the base to the draft.
      if (published) release(base);
      release(base);
    }
  }

 private:
  static constexpr int kVersions = 16;

  struct Version {
    std::atomic<int> references = 0;
    std::array<std::atomic<int>, kAccounts> balances{};
  };

  /// Takes the next free version, going round the pool.
  Version* claim() {
    for (;;) {
      Version& version = versions_[cursor_++ % kVersions];
      int unused = 0;
      if (version.references.compare_exchange_strong(unused, 1)) return &version;
    }
  }

  Version* acquire() {
    for (;;) {
      Version* version = current_;
      if (!retain(version)) continue;
      if (!Fixed || current_ == version) return version;
      release(version);
    }
  }

  static bool retain(Version* version) {
    int count = version->references;
    while (count != 0) {
      if (version->references.compare_exchange_strong(count, count + 1)) return true;
    }
    return false;
  }

  static void release(Version* version) { --version->references; }

  std::array<Version, kVersions> versions_;
  std::atomic<int> cursor_ = 0;
  std::atomic<Version*> current_ = nullptr;
};

template <bool Fixed>
void cow_snapshot() {
  using Ledger = VersionedLedger<Fixed>;
  constexpr int kThreads = 3;
  constexpr int kCalls = 120;
  constexpr int kTransferOneIn = 8;
  Ledger ledger;
  run_threads(kThreads, [&](int) {
    for (int i = 0; i < kCalls; ++i) {
      const int account = stressmin::pick(Ledger::kAccounts);
      if (stressmin::pick(kTransferOneIn) == 0) {
        ledger.transfer(account, (account + 1) % Ledger::kAccounts, 1);
      } else if (account == 0) {
        STRESS_CHECK(ledger.total() == 0);
      } else {
        STRESS_CHECK(ledger.balance(account) <= kThreads * kCalls);
      }
    }
  });
}

}  // namespace

DEEP_BUG(cow_snapshot)
