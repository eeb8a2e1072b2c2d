#include "explain/cause/atomic_lines.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <string>
#include <tuple>

#include "trace/names.hpp"

namespace stressmin {
namespace {

/// Returns the user's line that gives the order, which Boost.Atomic's own lines only pass on.
const SourceLine* line_with_order(const CallStack& stack) {
  const auto found = std::ranges::find_if(stack.source, [](const SourceLine& frame) {
    return frame.file.find("/boost/atomic/") == std::string::npos;
  });
  return found == stack.source.end() ? nullptr : &*found;
}

/// `__sync_lock_test_and_set` acquires, and takes no order. It is often hidden in a macro.
bool can_change_order(const Event& event, const CallStack& stack, const SourceLine& source) {
  if (event.kind != EventKind::atomic_update || event.order() != MemoryOrder::acquire ||
      !stack.library.empty() || &source != stack.source.data())
    return true;
  std::ifstream file(source.file);
  std::string text;
  for (std::uint32_t line = 0; line < source.line && std::getline(file, text); ++line) continue;
  return ::strcasestr(text.c_str(), "atomic") != nullptr &&
         text.find("__sync") == std::string::npos;
}

}  // namespace

void AtomicLines::learn(const Run& run, bool is_reduced) {
  std::set<std::tuple<CallStackIndex, std::uint64_t, bool, bool>> seen;
  for (std::size_t index = 0; index < run.events.size(); ++index) {
    const Event& event = run.events[index];
    const bool has_failed = (event.flags & kFailed) != 0;
    if ((!is_atomic_access(event.kind) && event.kind != EventKind::fence) ||
        event.call_stack == kNone ||
        !seen.emplace(event.call_stack, event.address, has_failed, event.lag() != 0).second)
      continue;
    const CallStack& stack = run.call_stacks[event.call_stack];
    const SourceLine* source = line_with_order(stack);
    if (source == nullptr) continue;
    const OrderChange operation{
        has_failed ? OrderChange::Kind::failure_order : OrderChange::Kind::order,
        event.kind,
        without_instance(object_of(run, index)),
        location_of(run, *source),
        source->function,
        event.order(),
        event.order()};
    auto line = std::ranges::find_if(lines_, [&](const AtomicLine& known) {
      const OrderChange& other = known.unchanged;
      return known.file == source->file &&
             std::tie(other.kind, other.operation, other.location, other.from) ==
                 std::tie(operation.kind, operation.operation, operation.location, operation.from);
    });
    if (line == lines_.end())
      line = lines_.insert(line, {operation,
                                  source->file,
                                  source->code.offset,
                                  {},
                                  can_change_order(event, stack, *source)});
    // One line may serve several objects.
    if (line->unchanged.object != operation.object) line->unchanged.object.clear();
    line->unchanged.is_for_several |= line->code != source->code.offset;
    line->is_suspect |= is_reduced && event.lag() != 0;
    line->places.insert(stack.stack_hash);
  }
}

std::vector<MemoryOrder> AtomicLines::stronger_orders(std::size_t line) const {
  using enum MemoryOrder;
  const OrderChange& operation = lines_[line].unchanged;
  std::vector<MemoryOrder> orders = {acquire, release, acq_rel, seq_cst};
  if (operation.operation == EventKind::atomic_load ||
      operation.kind == OrderChange::Kind::failure_order)
    orders = {acquire, seq_cst};
  if (operation.operation == EventKind::atomic_store) orders = {release, seq_cst};
  std::erase_if(orders, [&](MemoryOrder order) {
    return order == operation.from || combined(order, operation.from) != order;
  });
  return orders;
}

std::vector<Strengthening> AtomicLines::strengthenings_for(
    const std::vector<LineChange>& changes) const {
  std::vector<Strengthening> all;
  for (const LineChange& change : changes) {
    const AtomicLine& line = lines_[change.line];
    for (const StackHash place : line.places) {
      Strengthening& added = all.emplace_back(Strengthening{place});
      const bool is_of_failure = line.unchanged.kind == OrderChange::Kind::failure_order;
      (change.is_fence ? added.fence_before : added.order) = change.order;
      // The order on success may be no weaker than that on failure.
      if (is_of_failure && !change.is_fence) added.failure_order = change.order;
    }
  }
  return all;
}

std::vector<StackHash> AtomicLines::suspect_places() const {
  std::vector<StackHash> places;
  for (const AtomicLine& line : lines_) {
    if (line.is_suspect) places.insert(places.end(), line.places.begin(), line.places.end());
  }
  return places;
}

OrderChange AtomicLines::describe(const LineChange& change, const Run& failing) const {
  const AtomicLine& line = lines_[change.line];
  OrderChange described = line.unchanged;
  described.to = change.order;
  if (change.is_fence) described.kind = OrderChange::Kind::fence_before;
  if (!change.is_fence || change.order != MemoryOrder::seq_cst) return described;

  // Such a fence keeps a store before a load, and may as well stand behind the store.
  const auto stale =
      std::find_if(failing.events.rbegin(), failing.events.rend(), [&](const Event& event) {
        return event.lag() != 0 && line.places.contains(stack_hash_of(failing, event));
      });
  const auto store = std::find_if(stale, failing.events.rend(), [&](const Event& event) {
    return event.thread == stale->thread && is_atomic_access(event.kind) &&
           modifies_object(event) && event.call_stack != kNone;
  });
  const SourceLine* source = store == failing.events.rend()
                                 ? nullptr
                                 : line_with_order(failing.call_stacks[store->call_stack]);
  if (source != nullptr && source->function != described.function) {
    described.store_location = location_of(failing, *source);
    described.store_function = source->function;
  }
  return described;
}

}  // namespace stressmin
