// Eraser (Savage, Burrows, Nelson, Sobalvarro and Anderson): a variable that several threads use,
// and one of them writes, should have a lock that is held at every access.
//
// It can be wrong, because it knows no ordering but locks. Here a spawn or a join hands a variable
// over too, which removes the commonest false alarm.

#include <array>

#include "analysis/analysis.hpp"

namespace stressmin {
namespace {

class Eraser final : public Analysis {
 public:
  using Analysis::Analysis;

  void begin_run() override { variables_.clear(); }

  void on_deed(const Deed& deed) override {
    if (!is_plain_access(deed.kind) || !deed.is_checked_access()) return;
    Variable& variable = variables_[deed.object];
    const Deed& last = history_[variable.last];
    if (last.thread != deed.thread) variable.last_of_another = variable.last;
    const bool is_handed_over =
        variable.state == State::virgin || deed.visibility == Visibility::alone ||
        (variable.state == State::exclusive && history_.must_precede(last, deed));
    if (is_handed_over) {
      variable.state = State::exclusive;
    } else if (variable.state != State::race) {
      share(variable, deed);
    }
    variable.last = deed.time;
  }

 private:
  enum class State : std::uint8_t { virgin, exclusive, shared, modified, race };

  struct Variable {
    State state = State::virgin;
    Time last = 0;
    Time last_of_another = 0;
    std::array<ObjectIndex, 4> lockset{};  // 0 for none
  };

  void share(Variable& variable, const Deed& deed) {
    const std::span<const Time> held = history_.locks_of(deed.thread);
    if (variable.state == State::exclusive) {
      variable.state = State::shared;
      variable.lockset = {};
      for (std::size_t i = 0; i < std::min(held.size(), variable.lockset.size()); ++i) {
        variable.lockset[i] = history_[held[i]].object;
      }
    }
    for (ObjectIndex& lock : variable.lockset) {
      const auto protects = [&](Time taken) {
        return history_[taken].object == lock &&
               (deed.only_reads() || !history_[taken].is_shared());
      };
      if (std::ranges::none_of(held, protects)) lock = 0;
    }
    if (!deed.only_reads()) variable.state = State::modified;
    if (variable.state != State::modified || std::ranges::max(variable.lockset) != 0) return;
    variable.state = State::race;
    const Deed& other = history_[variable.last_of_another];
    findings_.report(Hazard::Kind::lockset, std::array{other.time, deed.time});
    findings_.suggest(other, deed);
    findings_.suggest(deed, other);
  }

  PerObject<Variable> variables_;
};

}  // namespace

std::unique_ptr<Analysis> make_eraser(History& history, Findings& findings) {
  return std::make_unique<Eraser>(history, findings);
}

}  // namespace stressmin
