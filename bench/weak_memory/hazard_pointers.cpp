// A hazard pointer that is published with a release, which lets the check after it overtake it.
// needs: order seq_cst

#include <array>
#include <stressmin/stressmin.hpp>

#include "orders.hpp"

namespace {

constexpr int kVersions = 5;

/// One thread replaces a version, and another reads the current one.
class Versions {
 public:
  void replace() {
    const int old = current_.load(kRelaxed);
    current_.store(old + 1, kSeqCst);
    if (hazard_.load(kSeqCst) != old) is_reclaimed_[old].store(true, kRelaxed);
  }

  bool reads_reclaimed() {
    const int version = current_.load(kAcquire);
    hazard_.store(version, kIsFixed ? kSeqCst : kRelease);  // fix
    const bool is_safe = current_.load(kSeqCst) == version;
    const bool is_reclaimed = is_safe && is_reclaimed_[version].load(kRelaxed);
    hazard_.store(-1, kRelease);
    return is_reclaimed;
  }

 private:
  std::atomic<int> current_ = 0;
  std::atomic<int> hazard_ = -1;
  std::array<std::atomic<bool>, kVersions> is_reclaimed_{};
};

}  // namespace

STRESS_TEST(hazard_pointers) {
  Versions versions;
  stressmin::stress({stressmin::role(1, kVersions - 1, [&] { versions.replace(); }),
                     stressmin::role(1, 4, [&] { STRESS_CHECK(!versions.reads_reclaimed()); })});
}
