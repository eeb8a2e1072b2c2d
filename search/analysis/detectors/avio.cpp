// AVIO (Lu, Tucek, Qin and Zhou): two accesses in a row by one thread to one variable are taken to
// be meant as one. Another thread's access between them is harmless if the three could have run in
// a serial order. Four patterns could not: a write between two reads, between a write and a read or
// between a read and a write, and a read between two writes.
//
// It can be wrong, because nobody has said what is meant to be atomic. Left out are pairs that span
// two calls, loops that poll, and atomic updates, which check for themselves what they overwrite.

#include <array>

#include "search/analysis/analysis.hpp"

namespace stressmin {
namespace {

class Avio final : public Analysis {
 public:
  using Analysis::Analysis;

  void begin_run() override { variables_.clear(); }

  void on_event(const IndexedEvent& event) override {
    if (!accesses_memory(event.kind) || !event.is_checked_access()) return;
    Variable& variable = variables_[event.object];
    Time* own = std::ranges::find_if(
        variable.latest, [&](Time time) { return time != 0 && log_[time].thread == event.thread; });
    if (own == variable.latest.end()) {
      own = std::ranges::min_element(variable.latest);
    } else {
      check(log_[*own], event, variable);
    }
    *own = (event.only_reads() ? variable.last_read : variable.last_write) = event.time;
  }

 private:
  struct Variable {
    std::array<Time, 4> latest{};  // the last access of each of the last few threads
    Time last_read = 0;
    Time last_write = 0;
  };

  void check(const IndexedEvent& first, const IndexedEvent& second, const Variable& variable) {
    const bool both_write = !first.only_reads() && !second.only_reads();
    const IndexedEvent& remote = log_[both_write ? variable.last_read : variable.last_write];
    if (remote.time <= first.time || first.call != second.call ||
        first.stack_hash == second.stack_hash || second.kind == EventKind::atomic_update ||
        log_.must_precede(first, remote) || log_.must_precede(remote, second)) {
      return;
    }
    output_.report(DetectorReport::Kind::atomicity,
                   std::array{first.time, remote.time, second.time});
    output_.suggest(second, remote);
  }

  PerObject<Variable> variables_;
};

}  // namespace

std::unique_ptr<Analysis> make_avio(EventLog& log, AnalysisOutput& output) {
  return std::make_unique<Avio>(log, output);
}

}  // namespace stressmin
