// Peterson's lock, in which one thread's interest is read with too weak an order.
// needs: order seq_cst

#include <array>
#include <stressmin/stressmin.hpp>
#include <thread>

#include "orders.hpp"

namespace {

class Peterson {
 public:
  void lock(int self) {
    wants_[self].store(true, kSeqCst);
    waiter_.store(self, kSeqCst);
    while (is_wanted_by(1 - self) && waiter_.load(kSeqCst) == self) std::this_thread::yield();
  }

  void unlock(int self) { wants_[self].store(false, kRelease); }

 private:
  [[nodiscard]] bool is_wanted_by(int other) const {
    return wants_[other].load(kIsFixed ? kSeqCst : kAcquire);  // fix
  }

  std::array<std::atomic<bool>, 2> wants_{};
  std::atomic<int> waiter_ = 0;
};

}  // namespace

STRESS_TEST(peterson) {
  Peterson lock;
  std::atomic<int> inside = 0;
  const auto visit = [&](int self) {
    lock.lock(self);
    STRESS_CHECK(inside.fetch_add(1, kRelaxed) == 0);
    inside.fetch_sub(1, kRelaxed);
    lock.unlock(self);
  };
  stressmin::stress(
      {stressmin::role(1, 3, [&] { visit(0); }), stressmin::role(1, 3, [&] { visit(1); })});
}
