// How many steps each thread took at each spot, from which PCT and the uniform walk estimate the
// next run.

#include "analysis/analysis.hpp"

namespace stressmin {
namespace {

class Census final : public Analysis {
 public:
  using Analysis::Analysis;

  void begin_run() override { steps_.clear(); }

  void on_deed(const Deed& deed) override {
    if (deed.visibility == Visibility::step && deed.kind != EventKind::call_end)
      ++steps_[pair_key(deed.thread, deed.spot)];
  }

  void end_run() override {
    for (const auto& [key, steps] : steps_.entries()) {
      const ThreadKey thread = history_.key_of(static_cast<ThreadIndex>(key >> 32));
      findings_.tell_always(
          feedback::StepCount{{thread, Spot{static_cast<std::uint32_t>(key)}, steps}});
    }
  }

 private:
  NumberMap steps_;
};

}  // namespace

std::unique_ptr<Analysis> make_census(History& history, Findings& findings) {
  return std::make_unique<Census>(history, findings);
}

}  // namespace stressmin
