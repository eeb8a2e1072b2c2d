// AVIO (Lu, Tucek, Qin and Zhou): two accesses in a row by one thread to one variable are taken to
// be meant as one. Another thread's access between them is harmless if the three could have run in
// a serial order. Four patterns could not: a write between two reads, between a write and a read or
// between a read and a write, and a read between two writes.
//
// It can be wrong, because nobody has said what is meant to be atomic. Left out are pairs that span
// two calls, loops that poll, and atomic updates, which check for themselves what they overwrite.

#include <array>

#include "analysis/analysis.hpp"

namespace stressmin {
namespace {

class Avio final : public Analysis {
 public:
  using Analysis::Analysis;

  void begin_run() override { variables_.clear(); }

  void on_deed(const Deed& deed) override {
    if (!accesses_memory(deed.kind) || !deed.is_checked_access()) return;
    Variable& variable = variables_[deed.object];
    Time* own = std::ranges::find_if(variable.latest, [&](Time time) {
      return time != 0 && history_[time].thread == deed.thread;
    });
    if (own == variable.latest.end()) {
      own = std::ranges::min_element(variable.latest);
    } else {
      check(history_[*own], deed, variable);
    }
    *own = (deed.only_reads() ? variable.last_read : variable.last_write) = deed.time;
  }

 private:
  struct Variable {
    std::array<Time, 4> latest{};  // the last access of each of the last few threads
    Time last_read = 0;
    Time last_write = 0;
  };

  void check(const Deed& first, const Deed& second, const Variable& variable) {
    const bool both_write = !first.only_reads() && !second.only_reads();
    const Deed& remote = history_[both_write ? variable.last_read : variable.last_write];
    if (remote.time <= first.time || first.call != second.call || first.site == second.site ||
        second.kind == EventKind::atomic_update || history_.must_precede(first, remote) ||
        history_.must_precede(remote, second)) {
      return;
    }
    findings_.report(Hazard::Kind::atomicity, std::array{first.time, remote.time, second.time});
    findings_.suggest(second, remote);
  }

  PerObject<Variable> variables_;
};

}  // namespace

std::unique_ptr<Analysis> make_avio(History& history, Findings& findings) {
  return std::make_unique<Avio>(history, findings);
}

}  // namespace stressmin
