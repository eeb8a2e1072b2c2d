// No method takes a lock, so the failure stays while either of them can be interrupted.
#include <cassert>
#include <memory>
#include <thread>

struct Account {
  long number = 7;
  long balance = 100;

  [[gnu::noinline]] void deposit() { balance += 10; }  // critical
  [[gnu::noinline]] void withdraw() { balance -= 3; }  // critical
};

int main() {
  const auto account = std::make_unique<Account>();
  std::thread a([&] { account->deposit(); }), b([&] { account->withdraw(); });
  a.join();
  b.join();
  assert(account->balance == 107);
}
