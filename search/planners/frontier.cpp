#include "search/planners/frontier.hpp"

namespace stressmin {

Path Frontier::take_from(OpenBranch& open) {
  Path child = *open.parent;
  child.decisions.push_back({open.rest.choice, open.rest.other_options});
  child.preemptions += open.rest.price == Price::preemption ? 1 : 0;
  child.changed_values += open.rest.price >= Price::pick ? 1 : 0;
  if (--open.rest.other_options == 0) {
    std::swap(open, branches_.back());
    branches_.pop_back();
  }
  return child;
}

}  // namespace stressmin
