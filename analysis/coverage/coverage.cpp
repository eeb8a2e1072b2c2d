// Measures the coverage of each run when it is over, since only then are its threads' names known.

#include <array>

#include "analysis/analysis.hpp"
#include "analysis/coverage/metrics.hpp"
#include "schedule/conflict.hpp"

namespace stressmin {
namespace {

struct Entry {
  Metric metric;
  Measure* measure;
  bool has_starred_form = true;
};

constexpr auto kMetrics = std::to_array<Entry>({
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

  void begin_run() override { scene_.begin_run(); }
  void on_deed(const Deed& deed) override { scene_.add(deed); }
  void on_wake(ThreadIndex waker, ThreadIndex woken) override { scene_.add_wake(waker, woken); }
  void on_origin(const Origin& origin) override { scene_.add_origin(origin); }

  void end_run() override {
    const Gauges& gauges = findings_.gauges();
    if (gauges.repeats_itself) told_.clear();
    scene_.end_run(findings_.races());
    for (const Entry& entry : kMetrics) measure(entry, gauges.metrics);
    for (const auto& [first, second] : findings_.races()) {
      const Deed& later = history_[second];
      const std::uint64_t identity =
          mix(scene_.object_of(later), pair_key(history_[first].site, later.site));
      tell(feedback::RaceWarning{identity}, identity);
    }
    if (gauges.surveys_places) survey_places();
  }

 private:
  /// Passes a fact on, unless one of the same type and key has been passed on before.
  void tell(const Fact& fact, std::uint64_t key) {
    if (told_.insert(mix(key, fact.index()))) findings_.tell_always(fact);
  }

  void tell_task(Metric metric, std::uint32_t weight, std::uint64_t identity) {
    tell(feedback::TaskCovered{identity, weight, metric}, mix(identity, pair_key(metric, weight)));
  }

  void measure(const Entry& entry, SetOf<Metric> wanted) {
    const auto starred = static_cast<Metric>(static_cast<int>(entry.metric) + 1);
    const bool wants_plain = wanted.has(entry.metric);
    const bool wants_starred = entry.has_starred_form && wanted.has(starred);
    if (!wants_plain && !wants_starred) return;
    entry.measure(scene_, [&](const Task& task) {
      std::uint64_t hash = 0;
      for (const std::uint64_t part : task.parts) hash = mix(hash, part);
      if (wants_plain) tell_task(entry.metric, task.weight, hash);
      if (wants_starred)
        tell_task(starred, task.weight, mix(mix(hash, task.threads[0]), task.threads[1]));
    });
  }

  /// A lock is contended when a thread has had to wait for it, and an access when it has come right
  /// before or after a conflicting one that might have gone the other way.
  void survey_places() {
    const auto note = [&](std::uint64_t site, bool is_contended) {
      tell(feedback::Visited{Site{static_cast<std::uint32_t>(site)}, is_contended},
           pair_key(site, is_contended));
    };
    measure_sync(scene_, [&](const Task& task) {
      const auto mode = static_cast<SyncMode>(task.parts[1]);
      if (mode == SyncMode::blocked || mode == SyncMode::blocking || mode == SyncMode::refused)
        note(task.parts[0], true);
    });
    PerObject<std::array<const Deed*, 2>> latest;  // read and write
    for (const Deed& deed : scene_.deeds()) {
      const bool locks = takes_lock(deed.kind);
      if (deed.visibility != Visibility::step || (!locks && !scene_.is_access(deed))) continue;
      note(place_of(deed), false);
      if (locks) continue;
      for (const Deed* other : latest[deed.object]) {
        if (other == nullptr || !conflict(other->footprint(), deed.footprint()) ||
            history_.must_precede(*other, deed))
          continue;
        note(place_of(*other), true);
        note(place_of(deed), true);
      }
      latest[deed.object][deed.only_reads() ? 0 : 1] = &deed;
    }
  }

  Scene scene_{history_};
  NumberMap told_;
};

}  // namespace

std::unique_ptr<Analysis> make_coverage_meter(History& history, Findings& findings) {
  return std::make_unique<CoverageMeter>(history, findings);
}

}  // namespace stressmin
