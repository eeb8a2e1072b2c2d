// `auto`: shares the runs among the other strategies. Half of the budget is fixed, because no
// measure of novelty sees every bug coming. The other half goes to whichever have lately found the
// most new behaviour for each watched run.

#include <algorithm>
#include <array>

#include "explore/planners/planner.hpp"

namespace stressmin {
namespace {

struct Member {
  std::string_view strategy;
  double early_share;
  double late_share;
  bool passes_over_all_threads = false;  // at every choice
};

/// In the order of their first turns. What needs nothing learned comes first.
constexpr auto kMembers = std::to_array<Member>({
    {"random", 3, 2},
    {"pos", 2, 5, true},
    {"pct", 2, 2},
    {"urw", 2, 3, true},
    {"hold", 4, 2},
    {"feedback", 3, 2},
});

/// What one or two forced orderings can show, they show early. When each known ordering has had
/// this many runs, the bugs that are left are deep ones, and those fall to even sampling.
constexpr std::size_t kEarlyRunsPerLead = 200;

/// With more threads than this, the members whose choices cost more get less and less.
constexpr double kFewThreads = 32;

/// What a member found a hundred watched runs ago counts about a third.
constexpr double kMemory = 0.99;
constexpr double kWorthOfAPair = 4;

class Portfolio final : public Planner {
 public:
  Portfolio(const Knowledge& knowledge, PlannerSettings settings) : Planner(knowledge, settings) {
    for (const Member& member : kMembers) {
      settings.seed = random_.bits();
      arms_.push_back({member, strategy_named(member.strategy).make(knowledge, settings)});
    }
  }

  void begin_batch(Schedule& /*schedule*/) override {
    authors_.clear();
    double shares = 0;
    double yields = 0;
    const bool is_late = drafted_ > kEarlyRunsPerLead * (1 + knowledge_.leads().size());
    for (Arm& arm : arms_) {
      arm.weight = is_late ? arm.member.late_share : arm.member.early_share;
      shares += arm.weight;
      yields += arm.weight * arm.yield();
    }
    total_ = 0;
    for (Arm& arm : arms_) {
      arm.weight *= (1 / shares + arm.yield() / yields);
      if (arm.member.passes_over_all_threads) arm.weight *= affordable_share();
      total_ += arm.weight;
    }
  }

  bool draft(Draft& draft) override {
    Arm& arm = next_arm();
    authors_.push_back(&arm);
    draft.author = arm.member.strategy;
    const Scrutiny scrutiny = draft.recipe.scrutiny;
    arm.planner->draft(draft);
    // Watching every run of one member would cost more than all the others together.
    draft.recipe.scrutiny = scrutiny;
    if (!draft.recipe.sifts) draft.recipe.sifts = random_.one_in(2);
    return true;
  }

  void learn(const Lesson& lesson) override {
    for (const Arm& arm : arms_) arm.planner->learn(lesson);
    if (lesson.recipe.scrutiny == Scrutiny::none) return;
    Arm& author = *authors_[lesson.position];
    author.watched = kMemory * author.watched + 1;
    author.found = kMemory * author.found + (lesson.novelty.pair        ? kWorthOfAPair
                                             : lesson.novelty.behaviour ? 1
                                                                        : 0);
  }

 private:
  struct Arm {
    Member member;
    std::unique_ptr<Planner> planner;
    double found = 0;
    double watched = 0;
    double weight = 0;
    double credit = 0;
    bool has_had_a_turn = false;

    /// When nothing is new any more, this is the same for all.
    [[nodiscard]] double yield() const { return (found + 1) / (watched + 2); }
  };

  /// Nothing at first, since with a thousand threads one such run takes as long as a hundred
  /// others.
  [[nodiscard]] double affordable_share() const {
    const double ratio = drafted_ == 0 ? 0 : std::min(1.0, kFewThreads / knowledge_.threads());
    return ratio * ratio;
  }

  /// A weighted round robin, which unlike a lottery leaves no member waiting for long.
  Arm& next_arm() {
    ++drafted_;
    for (Arm& arm : arms_) {
      if (arm.has_had_a_turn || arm.weight < total_ / 100) continue;
      arm.has_had_a_turn = true;
      return arm;
    }
    for (Arm& arm : arms_) arm.credit += arm.weight;
    Arm& richest = *std::ranges::max_element(arms_, {}, &Arm::credit);
    richest.credit -= total_;
    return richest;
  }

  std::vector<Arm> arms_;
  std::vector<Arm*> authors_;  // of the runs of the batch
  double total_ = 0;
  std::size_t drafted_ = 0;
};

}  // namespace

std::unique_ptr<Planner> make_portfolio(const Knowledge& knowledge,
                                        const PlannerSettings& settings) {
  return std::make_unique<Portfolio>(knowledge, settings);
}

}  // namespace stressmin
