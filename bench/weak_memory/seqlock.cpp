// A seqlock whose reader lacks the fence between the data and its second look at the sequence.
// needs: fence_before acquire

#include <stressmin/stressmin.hpp>

#include "orders.hpp"

namespace {

class Seqlock {
 public:
  void write(int value) {
    const unsigned before = sequence_.load(kRelaxed);
    sequence_.store(before + 1, kRelaxed);
    std::atomic_thread_fence(kRelease);
    first_.store(value, kRelaxed);
    second_.store(value, kRelaxed);
    sequence_.store(before + 2, kRelease);
  }

  [[nodiscard]] bool is_seen_torn() const {
    const unsigned before = sequence_.load(kAcquire);
    const int first = first_.load(kRelaxed);
    const int second = second_.load(kRelaxed);
    if (kIsFixed) std::atomic_thread_fence(kAcquire);
    const unsigned after = sequence_.load(kRelaxed);  // fix
    return before == after && before % 2 == 0 && first != second;
  }

 private:
  std::atomic<unsigned> sequence_ = 0;
  std::atomic<int> first_ = 0;
  std::atomic<int> second_ = 0;
};

}  // namespace

STRESS_TEST(seqlock) {
  Seqlock lock;
  int value = 0;
  stressmin::stress({stressmin::role(1, 4, [&] { lock.write(++value); }),
                     stressmin::role(2, 4, [&] { STRESS_CHECK(!lock.is_seen_torn()); })});
}
