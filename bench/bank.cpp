// The correct bank test, in builds that do the same work.
//
//   bench_bank                                  STRESS_TESTs
//   bench_bank_plain THREADS CALLS [SECONDS]    on std::thread: once, or for its runs per second
//   bench_bank_own_main INSERTIONS [destroy]    `small` with its own main, after filling a map

#include <mutex>

namespace {

class Account {
 public:
  void deposit(long money) {
    const std::lock_guard lock(mutex_);
    amount_ += money;
  }

  long withdraw(long money) {
    const std::lock_guard lock(mutex_);
    if (amount_ < money) return 0;
    amount_ -= money;
    return money;
  }

  [[nodiscard]] long amount() const { return amount_; }

 private:
  std::mutex mutex_;
  long amount_ = 0;
};

struct Bank {
  Account accounts[3];

  /// Returns the money that came in.
  long call(int operation, int from, int to) {
    if (operation == 0) {
      accounts[from].deposit(400);
      return 400;
    }
    if (const long money = accounts[from].withdraw(200); money > 0) accounts[to].deposit(money);
    return 0;
  }

  [[nodiscard]] long total() const {
    return accounts[0].amount() + accounts[1].amount() + accounts[2].amount();
  }
};

}  // namespace

#ifdef PLAIN_THREADS

#include <atomic>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <thread>
#include <vector>

static bool run_once(int threads, int calls, unsigned seed) {
  Bank bank;
  std::atomic<long> expected = 0;
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    workers.emplace_back([&, random = std::minstd_rand(seed + i)]() mutable {
      const auto pick = [&](unsigned bound) { return static_cast<int>(random() % bound); };
      long deposited = 0;
      for (int call = 0; call < calls; ++call) deposited += bank.call(pick(2), pick(3), pick(3));
      expected += deposited;
    });
  }
  workers.clear();
  return bank.total() == expected;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  if (argc == 3) return run_once(std::stoi(argv[1]), std::stoi(argv[2]), 1) ? 0 : 1;
  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> elapsed{};
  unsigned runs = 0;
  for (; elapsed.count() < std::stod(argv[3]); elapsed = std::chrono::steady_clock::now() - start) {
    if (!run_once(std::stoi(argv[1]), std::stoi(argv[2]), ++runs)) return 1;
  }
  std::printf("%f\n", runs / elapsed.count());
}

#else

#include <cstdlib>
#include <map>
#include <stressmin/stressmin.hpp>
#include <vector>

static void run_once(int threads, int calls) {
  Bank bank;
  long expected = 0;
  stressmin::stress(threads, calls, [&] {
    const long deposited = bank.call(stressmin::pick(2), stressmin::pick(3), stressmin::pick(3));
    STRESS_QUIET { expected += deposited; }
  });
  STRESS_CHECK(bank.total() == expected);
}

#ifdef OWN_MAIN

int main(int argc, char** argv) {
  auto* table = new std::map<int, int>;
  for (int key = argc > 1 ? std::atoi(argv[1]) : 0; key > 0; --key) (*table)[key] = key;
  run_once(3, 3);
  if (argc > 2) delete table;
}

#else

/// The threads write to a few fixed places of the fixture, or else anywhere in it.
static void run_with_fixture(int megabytes, bool writes_anywhere) {
  constexpr int kThreads = 3;
  constexpr int kCalls = 3;
  std::vector<char> fixture(static_cast<std::size_t>(megabytes) << 20, 1);
  const int places = writes_anywhere ? static_cast<int>(fixture.size()) : kThreads * kCalls;
  std::mutex mutex;
  stressmin::stress(kThreads, kCalls, [&] {
    const std::lock_guard lock(mutex);
    char& cell = fixture[fixture.size() / places * stressmin::pick(places)];
    STRESS_CHECK(++cell <= 1 + kThreads * kCalls);
  });
}

STRESS_TEST(fixture_1) { run_with_fixture(1, false); }
STRESS_TEST(fixture_100) { run_with_fixture(100, false); }
STRESS_TEST(scattered_1) { run_with_fixture(1, true); }
STRESS_TEST(scattered_100) { run_with_fixture(100, true); }
STRESS_TEST(small) { run_once(3, 3); }
STRESS_TEST(large) { run_once(100, 100); }
STRESS_TEST(longest) { run_once(100, 22500); }  // 20 million events
STRESS_TEST(narrow) { run_once(10, 100); }
STRESS_TEST(wide) { run_once(1000, 100); }

#endif

#endif
