// A helper is handed the lock that it needs, and one of its callers has not taken that.
#include <cassert>
#include <mutex>
#include <thread>

class Ledger {
 public:
  void add_later() {
    const std::unique_lock lock(mutex_, std::defer_lock);
    add(lock);  // critical
  }

  void reset_to_ten() {
    const std::scoped_lock lock(mutex_);
    total_ = 10;  // critical
  }

  [[nodiscard]] int total() const { return total_; }

 private:
  void add(const std::unique_lock<std::mutex>& /*held*/) {
    total_ = total_ + 1;  // critical
  }

  std::mutex mutex_;
  int total_ = 0;
};

int main() {
  Ledger ledger;
  std::thread other([&] { ledger.reset_to_ten(); });
  ledger.add_later();
  other.join();
  assert(ledger.total() >= 10);
}
