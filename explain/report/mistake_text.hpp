#pragma once

#include "explain/report/step_text.hpp"

namespace stressmin {

/// Returns a sentence such as "Queue::size reads count_ (queue.hpp:12) without mutex_, which guards
/// it at 3 other places."
std::string sentence_for(const StepWriter& steps, const Mistake& mistake);

}  // namespace stressmin
