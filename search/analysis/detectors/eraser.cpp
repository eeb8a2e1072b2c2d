// Eraser (Savage, Burrows, Nelson, Sobalvarro and Anderson): a variable that several threads use,
// and one of them writes, should have a lock that is held at every access.
//
// It can be wrong, because it knows no ordering but locks. Here a spawn or a join hands a variable
// over too, which removes the commonest false alarm.

#include <array>

#include "search/analysis/analysis.hpp"

namespace stressmin {
namespace {

class Eraser final : public Analysis {
 public:
  using Analysis::Analysis;

  void begin_run() override { variables_.clear(); }

  void on_event(const IndexedEvent& event) override {
    if (!is_plain_access(event.kind) || !event.is_checked_access()) return;
    Variable& variable = variables_[event.object];
    const IndexedEvent& last = log_[variable.last];
    if (last.thread != event.thread) variable.last_of_another = variable.last;
    const bool is_handed_over =
        variable.state == State::virgin || event.visibility == Visibility::alone ||
        (variable.state == State::exclusive && log_.must_precede(last, event));
    if (is_handed_over) {
      variable.state = State::exclusive;
    } else if (variable.state != State::race) {
      share(variable, event);
    }
    variable.last = event.time;
  }

 private:
  enum class State : std::uint8_t { virgin, exclusive, shared, modified, race };

  struct Variable {
    State state = State::virgin;
    Time last = 0;
    Time last_of_another = 0;
    std::array<ObjectIndex, 4> lockset{};  // 0 for none
  };

  void share(Variable& variable, const IndexedEvent& event) {
    const std::span<const Time> held = log_.locks_of(event.thread);
    if (variable.state == State::exclusive) {
      variable.state = State::shared;
      variable.lockset = {};
      for (std::size_t i = 0; i < std::min(held.size(), variable.lockset.size()); ++i) {
        variable.lockset[i] = log_[held[i]].object;
      }
    }
    for (ObjectIndex& lock : variable.lockset) {
      const auto protects = [&](Time taken) {
        return log_[taken].object == lock && (event.only_reads() || !log_[taken].is_shared());
      };
      if (std::ranges::none_of(held, protects)) lock = 0;
    }
    if (!event.only_reads()) variable.state = State::modified;
    if (variable.state != State::modified || std::ranges::max(variable.lockset) != 0) return;
    variable.state = State::race;
    const IndexedEvent& other = log_[variable.last_of_another];
    output_.report(DetectorReport::Kind::lockset, std::array{other.time, event.time});
    output_.suggest(other, event);
    output_.suggest(event, other);
  }

  PerObject<Variable> variables_;
};

}  // namespace

std::unique_ptr<Analysis> make_eraser(EventLog& log, AnalysisOutput& output) {
  return std::make_unique<Eraser>(log, output);
}

}  // namespace stressmin
