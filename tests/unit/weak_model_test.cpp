#include <fmt/format.h>

#include <set>

#include "monitor/weak/model.hpp"
#include "os/sandbox/command.hpp"
#include "tests/sandbox.hpp"
#include "tests/weak/litmus.hpp"
#include "trace/weak_choices.hpp"

namespace stressmin::testing {
namespace {

/// Goes through every order of a program's operations, and every lag that the model offers.
class ModelWalk {
 public:
  ModelWalk(const Litmus& litmus, MemoryModel memory) : litmus_(litmus) {
    do {
      model_.begin_run(memory);
      run();
      while (!path_.empty() && ++path_.back().first == path_.back().second) path_.pop_back();
    } while (!path_.empty());
  }

  std::set<std::string> outcomes;

 private:
  std::size_t choose(std::size_t options) {
    if (depth_ == path_.size()) path_.emplace_back(0, options);
    return path_[depth_++].first;
  }

  void run() {
    depth_ = 0;
    values_.assign(litmus_.registers + litmus_.locations.size(), 0);
    std::vector<std::size_t> next(litmus_.threads.size());
    for (;;) {
      std::vector<ThreadIndex> live;
      for (ThreadIndex thread = 0; thread < next.size(); ++thread) {
        if (next[thread] < litmus_.threads[thread].size()) live.push_back(thread);
      }
      if (live.empty()) break;
      const ThreadIndex thread = live[choose(live.size())];
      perform(thread, litmus_.threads[thread][next[thread]++]);
    }
    outcomes.insert(fmt::to_string(fmt::join(values_, " ")));
  }

  void perform(ThreadIndex thread, const LitmusOperation& operation) {
    using Kind = weak::Access::Kind;
    if (operation.kind == 'F') return model_.fence(thread, operation.order);
    const std::size_t place = litmus_.locations.find(operation.location);
    int& memory = values_[litmus_.registers + place];
    const std::map<char, Kind> kinds = {{'R', Kind::load},
                                        {'W', Kind::store},
                                        {'X', Kind::update},
                                        {'A', Kind::update},
                                        {'C', Kind::compare_exchange}};
    const std::span<const std::uint8_t> lags =
        model_.begin(thread, {kinds.at(operation.kind), operation.order, operation.failure_order,
                              sizeof(int), sizeof(int) * place, static_cast<weak::Value>(memory),
                              static_cast<weak::Value>(operation.expected)});
    const std::uint8_t lag = lags[choose(lags.size())];
    const auto old = static_cast<int>(model_.value_at(lag));
    if (operation.result >= 0) values_[operation.result] = old;
    if (operation.kind == 'R') return model_.load(lag, operation.order);
    if (operation.kind == 'C' && old != operation.expected)
      return model_.load(lag, operation.failure_order);
    const int value = operation.value + (operation.kind == 'A' ? old : 0);
    operation.kind == 'W' ? model_.store(lag, value, operation.order)
                          : model_.update(lag, value, operation.order);
    if (lag == 0) memory = value;
  }

  const Litmus& litmus_;
  weak::Model model_;
  std::vector<std::pair<std::size_t, std::size_t>> path_;  // the option, and how many there are
  std::size_t depth_ = 0;
  std::vector<int> values_;  // the registers, and then the memory
};

TEST(WeakModel, HasJustTheOutcomesThatTheAxiomsAllowOnRandomPrograms) {
  const int programs = 150 * last_seed();
  const CommandResult oracle =
      run_command({{"python3", "-B", "random_litmus.py", "1", std::to_string(programs)},
                   source_path("tests/weak"),
                   {},
                   kFullAccess});
  const std::vector<Words> rows = rows_of(oracle.output);
  ASSERT_EQ(rows.size(), programs) << oracle.output;
  for (const Words& row : rows) {
    for (const auto& [memory, column] : {std::pair(MemoryModel::cpp, 1), {MemoryModel::x86, 2}}) {
      const Words expected = split_at(row[column], ';');
      EXPECT_EQ(ModelWalk(Litmus(row[0]), memory).outcomes,
                std::set(expected.begin(), expected.end()))
          << name_of(memory) << ": " << row[0];
    }
  }
}

TEST(WeakModel, LetsOwnStoresContinueAReleaseSequenceOnlyBeforeCpp20) {
  const Litmus litmus("Wx=1:rlx Wy=1:rel Wy=2:rlx | Ry:acq Rx:rlx");
  EXPECT_TRUE(ModelWalk(litmus, MemoryModel::cpp).outcomes.contains("2 0 1 2"));
  EXPECT_FALSE(ModelWalk(litmus, MemoryModel::cpp17).outcomes.contains("2 0 1 2"));
}

/// Returns a run in which thread 0 stores to 8 and then to 16, and thread 1 then makes these loads.
stressmin::Run after_two_stores(const std::vector<std::pair<std::uint64_t, std::uint8_t>>& loads) {
  stressmin::Run run{.threads = {{}, {}},
                     .events = {{.address = 8, .kind = EventKind::atomic_store},
                                {.address = 16, .kind = EventKind::atomic_store}}};
  for (const auto& [address, lag] : loads)
    run.events.emplace_back(Event{.address = address, .thread = 1, .kind = EventKind::atomic_load})
        .set(lag, MemoryOrder::relaxed);
  return run;
}

TEST(WeakChoices, StaleLoadThatCouldHaveComeEarlierIsAnInterleaving) {
  EXPECT_EQ(as_interleaving(after_two_stores({{8, 0}, {16, 1}})),
            (std::vector<std::uint32_t>{0, 2, 3, 1}));
  EXPECT_EQ(as_interleaving(after_two_stores({{16, 0}, {8, 1}})), std::nullopt);
  EXPECT_EQ(missed_store(after_two_stores({{16, 0}, {8, 1}}), 3), 0U);
}

}  // namespace
}  // namespace stressmin::testing
