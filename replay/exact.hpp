#pragma once

#include <memory>
#include <span>

#include "replay/plan/plan.hpp"
#include "replay/scheduler.hpp"

namespace stressmin {

/// Makes these choices and leaves all else to the default, so with none it runs the test serially.
/// A choice that cannot be made is passed over: whoever needs the very same run compares the two.
std::unique_ptr<Scheduler> make_exact_scheduler(std::span<const Choice> choices = {});

}  // namespace stressmin
