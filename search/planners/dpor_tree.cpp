#include "search/planners/dpor_tree.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace stressmin {

/// One thread that is tried at a node.
struct DporTree::Sibling {
  ThreadIndex thread = kNone;
  std::vector<Touch> touches;                  // of its step, under any of its options
  std::vector<feedback::ReversingTurn> turns;  // that its run begins with
  std::uint32_t open_runs = 0;                 // that may still add to the touches
  bool is_known = false;                       // Otherwise it is not put to sleep.
};

struct DporTree::Node {
  std::vector<Sibling> siblings;
  std::size_t started = 1;
};

struct DporTree::Branch {
  std::shared_ptr<Branch> parent;  // which has the node at `step`
  std::uint32_t step = 0;
  std::size_t sibling = 0;
  std::vector<Directive> directives;
  std::map<std::uint32_t, Node> nodes;
};

namespace {

/// Beyond so many waiting tasks the search goes depth first, and then their number stays there.
constexpr std::size_t kMostTasksInBreadth = 50'000;

std::vector<Directive> directives_before(std::span<const Directive> all, std::uint32_t step) {
  return {all.begin(), std::ranges::lower_bound(all, step, {}, &Directive::step)};
}

}  // namespace

DporTree::DporTree() { add_task({}); }

DporTree::Task DporTree::take() {
  const bool is_crowded = ready_.size() > kMostTasksInBreadth;
  Task task = std::move(is_crowded ? ready_.back() : ready_.front());
  is_crowded ? ready_.pop_back() : ready_.pop_front();
  return task;
}

strategy::Dpor DporTree::strategy_of(const Task& task) {
  return {task.branch->directives, task.branch->step};
}

void DporTree::learn(const Task& task, std::span<const Feedback> feedback, bool is_foreign) {
  const Branch& own = *task.branch;
  // These are of the step that the feedback is about at present.
  std::shared_ptr<Branch> owner;
  std::uint32_t step = 0;
  Node* node = nullptr;
  std::size_t sibling = 0;
  bool wants_turns = false;
  const auto give_up_on_touches = [&] {
    node->siblings[sibling].touches = {{0, Touch::kEverything}};
  };

  for (const Feedback& item : feedback) {
    if (const auto* taken = item.as<feedback::StepTaken>()) {
      step = taken->step;
      owner = owner_of(task.branch, step);
      node = &owner->nodes[step];
      sibling = static_cast<std::size_t>(
          std::ranges::find(node->siblings, taken->thread, &Sibling::thread) -
          node->siblings.begin());
      if (sibling == node->siblings.size()) node->siblings.push_back({taken->thread});
      node->siblings[sibling].is_known = true;
    } else if (node == nullptr) {
      continue;
    } else if (const auto* touched = item.as<feedback::Touched>()) {
      std::vector<Touch>& touches = node->siblings[sibling].touches;
      if (std::ranges::count(touches, touched->touch) == 0) touches.push_back(touched->touch);
    } else if (const auto* options = item.as<feedback::Options>()) {
      if (is_foreign) {
        give_up_on_touches();
      } else {
        add_options(own, options->choice, options->first, options->last, owner, step, sibling);
      }
    } else if (const auto* race = item.as<feedback::Race>()) {
      wants_turns = !is_foreign && std::ranges::none_of(node->siblings, [&](const Sibling& each) {
        return (race->initials & mask_of(each.thread)) != 0;
      });
      if (!wants_turns) continue;
      node->siblings.emplace_back();
      touched_nodes_.emplace_back(owner, step);
    } else if (const auto* turn = item.as<feedback::ReversingTurn>();
               turn != nullptr && wants_turns) {
      Sibling& added = node->siblings.back();
      if (added.turns.empty()) added.thread = turn->thread;
      added.turns.push_back(*turn);
    }
  }

  if (own.parent != nullptr) {
    node = &own.parent->nodes[own.step];
    sibling = own.sibling;
    // The options that are left are halved, so that a wide pick soon fills all workers.
    const Directive& last = own.directives.back();
    if (is_foreign && task.last_option != 0) {
      give_up_on_touches();
    } else if (task.last_option > last.option) {
      const std::uint32_t middle = last.option + (task.last_option - last.option) / 2;
      add_options(own, last.subject, last.option + 1, middle, own.parent, own.step, sibling);
      add_options(own, last.subject, middle + 1, task.last_option, own.parent, own.step, sibling);
    }
    --node->siblings[sibling].open_runs;
    touched_nodes_.emplace_back(own.parent, own.step);
  }
  for (const auto& [branch, at] : touched_nodes_) start_next_sibling(branch, at);
  touched_nodes_.clear();
}

std::shared_ptr<DporTree::Branch> DporTree::owner_of(std::shared_ptr<Branch> branch,
                                                     std::uint32_t step) {
  while (step <= branch->step) branch = branch->parent;
  return branch;
}

void DporTree::add_options(const Branch& model, std::uint32_t choice, std::uint32_t first,
                           std::uint32_t last, const std::shared_ptr<Branch>& owner,
                           std::uint32_t step, std::size_t sibling) {
  if (first > last) return;
  std::vector<Directive> directives = directives_before(model.directives, step + 1);
  std::erase_if(directives, [&](const Directive& each) {
    return each.step == step && each.kind == Directive::Kind::choose && each.subject == choice;
  });
  directives.push_back({step, Directive::Kind::choose, choice, first});
  ++owner->nodes[step].siblings[sibling].open_runs;
  add_task({owner, step, sibling, std::move(directives)}, last);
}

void DporTree::start_next_sibling(const std::shared_ptr<Branch>& owner, std::uint32_t step) {
  Node& node = owner->nodes[step];
  const std::span<const Sibling> earlier = std::span(node.siblings).first(node.started);
  if (node.started == node.siblings.size() ||
      std::ranges::any_of(earlier, [](const Sibling& each) { return each.open_runs > 0; }))
    return;
  std::vector<Directive> directives = directives_before(owner->directives, step);
  for (const Sibling& sleeper : earlier) {
    if (!sleeper.is_known) continue;
    // A step that touches nothing is never woken.
    if (sleeper.touches.empty())
      directives.push_back({step, Directive::Kind::sleep, sleeper.thread, 0, {.size = 0}});
    for (const Touch& touch : sleeper.touches)
      directives.push_back({step, Directive::Kind::sleep, sleeper.thread, 0, touch});
  }
  Sibling& next = node.siblings[node.started];
  std::uint32_t at = step;
  for (const feedback::ReversingTurn& turn : std::exchange(next.turns, {}))
    directives.push_back({std::exchange(at, at + turn.steps), Directive::Kind::run, turn.thread});
  next.open_runs = 1;
  add_task({owner, step, node.started++, std::move(directives)});
}

void DporTree::add_task(Branch branch, std::uint32_t last_option) {
  ready_.push_back(
      {std::make_shared<Branch>(std::move(branch)), last_option, is_split_ ? 0 : ++serial_});
}

bool add_special_place(std::vector<LocationId>& places, LocationId place) {
  const auto at = std::ranges::lower_bound(places, place);
  if (at != places.end() && *at == place) return false;
  places.insert(at, place);
  return true;
}

}  // namespace stressmin
