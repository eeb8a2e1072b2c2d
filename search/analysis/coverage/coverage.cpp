// Measures the coverage of each run when it is over, since only then are its threads' names known.

#include <array>

#include "replay/conflict.hpp"
#include "search/analysis/analysis.hpp"
#include "search/analysis/coverage/metrics.hpp"

namespace stressmin {
namespace {

struct ListedMetric {
  Metric metric;
  Measure* measure;
  bool has_starred_form = true;
};

constexpr auto kMetrics = std::to_array<ListedMetric>({
    {Metric::concur_pairs, measure_concur_pairs, false},
    {Metric::sync, measure_sync, false},
    {Metric::du_pairs, measure_du_pairs},
    {Metric::eraser, measure_eraser},
    {Metric::goldilock, measure_goldilock},
    {Metric::goldilock_sc, measure_goldilock_sc},
    {Metric::avio, measure_avio},
    {Metric::goodlock, measure_goodlock},
    {Metric::hb_pair, measure_hb_pairs},
});

class CoverageMeter final : public Analysis {
 public:
  using Analysis::Analysis;

  void begin_run() override { run_.begin_run(); }
  void on_event(const IndexedEvent& event) override { run_.add(event); }
  void on_wake(ThreadIndex waker, ThreadIndex woken) override { run_.add_wake(waker, woken); }
  void on_origin(const Origin& origin) override { run_.add_origin(origin); }

  void end_run() override {
    const CoverageOptions& coverage_options = output_.coverage_options();
    if (coverage_options.repeats_itself) sent_.clear();
    run_.end_run(output_.races());
    for (const ListedMetric& entry : kMetrics) measure(entry, coverage_options.metrics);
    for (const auto& [first, second] : output_.races()) {
      const IndexedEvent& later = log_[second];
      const std::uint64_t identity =
          mix(run_.object_of(later), pair_key(log_[first].stack_hash, later.stack_hash));
      send_once(feedback::RaceWarning{identity}, identity);
    }
    if (coverage_options.reports_contention) report_contention();
  }

 private:
  /// Passes a fact on, unless one of the same type and key has been passed on before.
  void send_once(const Fact& fact, std::uint64_t key) {
    if (sent_.insert(mix(key, fact.index()))) output_.send(fact);
  }

  void send_task(Metric metric, std::uint32_t weight, std::uint64_t identity) {
    send_once(feedback::TaskCovered{identity, weight, metric},
              mix(identity, pair_key(metric, weight)));
  }

  void measure(const ListedMetric& entry, SetOf<Metric> wanted) {
    const auto starred = static_cast<Metric>(static_cast<int>(entry.metric) + 1);
    const bool wants_plain = wanted.has(entry.metric);
    const bool wants_starred = entry.has_starred_form && wanted.has(starred);
    if (!wants_plain && !wants_starred) return;
    entry.measure(run_, [&](const Task& task) {
      std::uint64_t hash = 0;
      for (const std::uint64_t part : task.parts) hash = mix(hash, part);
      if (wants_plain) send_task(entry.metric, task.weight, hash);
      if (wants_starred)
        send_task(starred, task.weight, mix(mix(hash, task.threads[0]), task.threads[1]));
    });
  }

  /// A lock is contended when a thread has had to wait for it, and an access when it has come right
  /// before or after a conflicting one that might have gone the other way.
  void report_contention() {
    const auto note = [&](std::uint64_t stack_hash, bool is_contended) {
      send_once(feedback::Visited{StackHash{static_cast<std::uint32_t>(stack_hash)}, is_contended},
                pair_key(stack_hash, is_contended));
    };
    measure_sync(run_, [&](const Task& task) {
      const auto mode = static_cast<SyncMode>(task.parts[1]);
      if (mode == SyncMode::blocked || mode == SyncMode::blocking || mode == SyncMode::refused)
        note(task.parts[0], true);
    });
    PerObject<std::array<const IndexedEvent*, 2>> latest;  // read and write
    for (const IndexedEvent& event : run_.events()) {
      const bool locks = takes_lock(event.kind);
      if (event.visibility != Visibility::step || (!locks && !run_.is_access(event))) continue;
      note(stack_hash_of(event), false);
      if (locks) continue;
      for (const IndexedEvent* other : latest[event.object]) {
        if (other == nullptr || !conflict(other->footprint(), event.footprint()) ||
            log_.must_precede(*other, event))
          continue;
        note(stack_hash_of(*other), true);
        note(stack_hash_of(event), true);
      }
      latest[event.object][event.only_reads() ? 0 : 1] = &event;
    }
  }

  FinishedRun run_{log_};
  NumberMap sent_;
};

}  // namespace

std::unique_ptr<Analysis> make_coverage_meter(EventLog& log, AnalysisOutput& output) {
  return std::make_unique<CoverageMeter>(log, output);
}

}  // namespace stressmin
