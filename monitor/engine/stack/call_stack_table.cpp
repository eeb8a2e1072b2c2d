#include "monitor/engine/stack/call_stack_table.hpp"

#include <unwind.h>

#include <algorithm>
#include <array>
#include <bit>

#include "monitor/engine/thread.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kFailureDepth = 64;

std::size_t hash_of(std::uint32_t parent, std::uintptr_t return_address) {
  return (return_address + (std::uint64_t{parent} << 24)) * kGoldenRatio >> 32;
}

std::uintptr_t word_at(std::uintptr_t slot) { return *reinterpret_cast<std::uintptr_t*>(slot); }

bool calls_back_in_place(std::uintptr_t return_address) {
  return _Unwind_FindEnclosingFunction(reinterpret_cast<void*>(return_address)) ==
         reinterpret_cast<void*>(&call_back_in_place);
}

}  // namespace

[[gnu::noinline]] void call_back_in_place(void (*routine)()) {
  routine();
  asm volatile("");  // The call must not become a jump.
}

CallStackTable::CallStackTable(LoadedModules& modules, EventSink& event_sink)
    : modules_(modules), event_sink_(event_sink), table_(512, kNone) {
  for (const Module& module : modules_.all()) event_sink_.on_module(module);
  modules_announced_ = modules_.all().size();
}

CallStackTable::Found CallStackTable::locate(Caller caller, Stack stack) {
  if (!caller) return {};
  std::uintptr_t slot = caller.slot();
  for (std::uint32_t at = find(kNone, word_at(slot)); at != kNone;) {
    Node& node = nodes_[at];
    if (node.frame_size == 0) return node.call_stack;
    slot += node.frame_size;
    if (node.varies || (stack.contains(caller.slot()) && !stack.contains(slot))) break;
    // A function is mostly called from where it was last time.
    if (node.last_child == kNone || nodes_[node.last_child].return_address != word_at(slot))
      node.last_child = find(at, word_at(slot));
    at = node.last_child;
  }
  return learn(caller);
}

bool CallStackTable::passes_through(std::span<const std::uintptr_t> addresses, std::uint32_t depth,
                                    Caller caller, Stack stack) {
  if (!caller || depth == 0) return false;
  std::uintptr_t slot = caller.slot();
  std::uint32_t at = kNone;
  for (std::uint32_t left = depth;;) {
    if (std::ranges::binary_search(addresses, word_at(slot))) return true;
    if (--left == 0) return false;
    at = find(at, word_at(slot));
    if (at == kNone || nodes_[at].varies) break;
    if (nodes_[at].frame_size == 0) return false;
    slot += nodes_[at].frame_size;
    if (stack.contains(caller.slot()) && !stack.contains(slot)) break;
  }
  if (at == kNone) learn(caller);
  std::array<StackFrame, kDepthOfAPlace> buffer;
  return std::ranges::any_of(
      unwind(caller, std::span(buffer).first(std::min(depth, kDepthOfAPlace))),
      [&](const StackFrame& frame) {
        return std::ranges::binary_search(addresses, frame.return_address);
      });
}

CallStackTable::Found CallStackTable::capture() {
  std::array<StackFrame, kFailureDepth> buffer;
  std::span<StackFrame> frames = unwind({}, buffer);
  frames = {std::ranges::any_of(frames, &StackFrame::interrupted)
                ? std::ranges::find_if(frames, &StackFrame::interrupted)
                : frames.begin(),
            frames.end()};
  return announce(frames);
}

CallStackIndex CallStackTable::at_function(const void* function) {
  const StackFrame frame{.return_address = reinterpret_cast<std::uintptr_t>(function) + 1};
  return announce({&frame, 1}).index;
}

std::optional<CallStackTable::FrameExtent> CallStackTable::frame_around(
    Caller caller, Stack stack, std::uintptr_t address) const {
  std::uintptr_t slot = caller.slot();
  std::uint32_t at = kNone;
  for (std::uint32_t depth = 0; stack.contains(slot) && slot < address;) {
    at = find(at, word_at(slot));
    if (at == kNone || nodes_[at].varies || nodes_[at].frame_size == 0) break;
    const std::uintptr_t low = slot + sizeof slot + nodes_[at].gap;
    const std::uintptr_t frame_pointer =
        nodes_[at].frame_pointer == 0 ? 0 : slot + nodes_[at].frame_pointer;
    slot += nodes_[at].frame_size;
    if (address < slot) return FrameExtent{depth, low, slot + sizeof slot, frame_pointer};
    depth += nodes_[at].is_in_runtime ? 0 : 1;
  }
  return std::nullopt;
}

void CallStackTable::take_learned_nodes(std::span<const char> learned_nodes) {
  nodes_.resize(learned_nodes.size() / sizeof(Node));
  std::ranges::copy(learned_nodes.first(nodes_.size() * sizeof(Node)),
                    reinterpret_cast<char*>(nodes_.data()));
  table_.assign(std::max(table_.size(), std::bit_ceil(2 * nodes_.size())), kNone);
  for (std::uint32_t node = 0; node < nodes_.size(); ++node) enter_in_table(node);
}

std::uint32_t CallStackTable::find(std::uint32_t parent, std::uintptr_t return_address) const {
  for (std::size_t i = hash_of(parent, return_address);; ++i) {
    const std::uint32_t at = table_[i & (table_.size() - 1)];
    if (at == kNone ||
        (nodes_[at].return_address == return_address && nodes_[at].parent == parent)) {
      return at;
    }
  }
}

std::uint32_t CallStackTable::find_or_add(std::uint32_t parent, std::uintptr_t return_address) {
  if (const std::uint32_t known = find(parent, return_address); known != kNone) return known;
  const auto added = static_cast<std::uint32_t>(nodes_.size());
  nodes_.push_back({.return_address = return_address, .parent = parent});
  if (2 * nodes_.size() > table_.size()) {
    table_.assign(4 * table_.size(), kNone);
    for (std::uint32_t node = 0; node < added; ++node) enter_in_table(node);
  }
  enter_in_table(added);
  return added;
}

void CallStackTable::enter_in_table(std::uint32_t node) {
  std::size_t i = hash_of(nodes_[node].parent, nodes_[node].return_address);
  while (table_[i & (table_.size() - 1)] != kNone) ++i;
  table_[i & (table_.size() - 1)] = node;
}

CallStackTable::Found CallStackTable::learn(Caller caller) {
  std::array<StackFrame, kDepthOfAPlace> buffer;
  const std::span<const StackFrame> frames = unwind(caller, buffer);
  std::uint32_t at = kNone;
  bool goes_through_runtime = false;
  for (std::size_t depth = 0; depth < frames.size(); ++depth) {
    const std::uintptr_t address = frames[depth].return_address;
    at = find_or_add(at, address);
    Node& node = nodes_[at];
    node.is_in_runtime = modules_.in_runtime(address);
    goes_through_runtime =
        node.is_in_runtime && (goes_through_runtime || calls_back_in_place(address));
    // A place ends where the runtime called the test, so that a moved call keeps its places, and
    // at a recursion, which would otherwise make one place for each path through a tree.
    const std::span<const StackFrame> inner = frames.first(depth);
    if (depth + 1 == frames.size() || (node.is_in_runtime && !goes_through_runtime) ||
        std::ranges::count(inner, address, &StackFrame::return_address) > 0) {
      if (node.call_stack.index == kNone) node.call_stack = announce(frames.first(depth + 1));
      return node.call_stack;
    }
    const std::uintptr_t slot = depth == 0 ? caller.slot() : frames[depth].slot;
    const auto size = static_cast<std::uint32_t>(frames[depth + 1].slot - slot);
    node.gap = static_cast<std::uint32_t>(frames[depth].slot - slot);
    node.varies |= node.frame_size != 0 && node.frame_size != size;
    node.frame_size = size;
    const std::uintptr_t distance = frames[depth].frame_pointer - slot;
    node.frame_pointer = distance < size ? static_cast<std::uint32_t>(distance) : 0;
  }
  return {};
}

CallStackTable::Found CallStackTable::announce(std::span<const StackFrame> frames) {
  const InterpositionOff interposition_off;
  std::array<CodeAddress, kFailureDepth> stack;
  std::size_t depth = 0;
  std::uint64_t hash = 0;
  bool is_foreign = false;
  for (const StackFrame& frame : frames) {
    const std::uint32_t index = modules_.find(frame.return_address);
    if (index == kNone || modules_.in_runtime(frame.return_address)) continue;
    const Module& module = modules_.all()[index];
    stack[depth++] = {index, frame.return_address - 1 - module.bias};
    is_foreign |= module.foreign;
    // System libraries stay out of the stack hash, so that a trace outlives their updates.
    if (module.system) continue;
    if (index != 0) hash = mix(hash, hash_text(file_name(module.path)));
    hash = mix(hash, stack[depth - 1].offset);
  }
  while (modules_announced_ < modules_.all().size()) {
    event_sink_.on_module(modules_.all()[modules_announced_++]);
  }
  const StackHash stack_hash{static_cast<std::uint32_t>(hash) | 1};
  event_sink_.on_call_stack(stack_hash, std::span(stack).first(depth));
  return {call_stacks_++, stack_hash, is_foreign};
}

}  // namespace stressmin
