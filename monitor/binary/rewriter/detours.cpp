// Chooses which instructions move out to trampolines, and how each group is reached.
//
// A function is cut into stretches that are entered only at their start. One that is too short for
// a jump borrows the room for it from a neighbour, which moves out for that.

#include "monitor/binary/rewriter/detours.hpp"
#include "monitor/binary/marks.hpp"
#include "monitor/binary/rewriter/placement.hpp"

#include <algorithm>

namespace stressmin {
namespace {

struct Stretch {
  [[nodiscard]] std::uintptr_t begin() const { return code.front().address(); }
  [[nodiscard]] std::uintptr_t end() const { return code.back().end(); }

  std::span<const Instruction> code;
  std::span<const Probe> probes;
  std::uintptr_t taken = 0;        // its bytes up to here will hold jumps
  std::uintptr_t springboard = 0;  // where its own jump is, if it is short
  std::uintptr_t trampoline = 0;
};

/// Returns whether `next` is reached only through `before`, or is padding that is not reached at
/// all.
bool follows(const Instruction& before, const Instruction& next) {
  using enum Instruction::Flow;
  return before.flow == onward || before.flow == branch || (before.flow != call && next.is_padding);
}

std::vector<Stretch> cut(const ModuleCode& module, std::span<const Instruction> code,
                         std::span<const Probe> probes) {
  const auto position = [&](std::uintptr_t address) {
    return std::ranges::lower_bound(probes, address, {}, &Probe::instruction);
  };
  // A call is checked against the mark at the function's entry, which may follow an endbr64.
  std::size_t start = 0;
  for (std::size_t at = 0; at < std::min<std::size_t>(code.size(), 2); ++at) {
    if (is_mark(code[at], kEntryMark) && position(code[at].end()) == probes.begin()) start = at + 1;
  }
  std::vector<Stretch> stretches;
  for (std::size_t first = start, last = start + 1; first < code.size(); first = last++) {
    if (!can_be_patched(code[first], module)) continue;
    while (last < code.size() && follows(code[last - 1], code[last]) &&
           !module.is_entered_at(code[last].address()) && can_be_patched(code[last], module))
      ++last;
    stretches.push_back({code.subspan(first, last - first),
                         {position(code[first].address()), position(code[last - 1].end())}});
    if (!stretches.back().probes.empty())
      stretches.back().taken = code[first].address() + Patcher::kJumpSize;
  }
  return stretches;
}

void borrow_room(Stretch& needy, std::span<Stretch> neighbours) {
  for (Stretch& lender : neighbours) {
    const std::uintptr_t room = std::max(lender.taken, lender.begin() + Patcher::kJumpSize);
    const auto distance =
        static_cast<std::intptr_t>(room - needy.begin() - Patcher::kShortJumpSize);
    if (room + Patcher::kJumpSize > lender.end() || distance < INT8_MIN || distance > INT8_MAX)
      continue;
    needy.springboard = room;
    lender.taken = room + Patcher::kJumpSize;
    return;
  }
}

}  // namespace

bool can_be_patched(const Instruction& instruction, const ModuleCode& code) {
  // Assembly code may jump past a lock prefix, into the middle of the instruction.
  const bool has_two_starts = instruction.access.kind == Probe::Kind::atomic &&
                              code.is_entered_at(instruction.address() + 1);
  return instruction.is_movable && !has_two_starts;
}

std::uint64_t add_detours(Patcher& patcher, const ModuleCode& code,
                          const ModuleCode::Function& function, std::span<const Probe> probes) {
  constexpr std::size_t kNeighbours = 32;
  std::vector<Stretch> stretches = cut(code, function.instructions, probes);
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    const std::size_t size = stretches[i].end() - stretches[i].begin();
    const std::span<Stretch> onward = std::span(stretches).subspan(i - std::min(i, kNeighbours));
    if (!stretches[i].probes.empty() && size >= Patcher::kShortJumpSize &&
        size < Patcher::kJumpSize)
      borrow_room(stretches[i], onward.first(std::min(onward.size(), 2 * kNeighbours)));
  }

  std::uint64_t trapped = 0;
  std::erase_if(stretches, [](const Stretch& stretch) { return stretch.taken == 0; });
  for (Stretch& stretch : stretches) {
    const std::uintptr_t needed =
        std::max(stretch.taken, stretch.probes.empty() ? 0 : stretch.probes.back().instruction + 1);
    stretch.trampoline = patcher.move_out(
        {stretch.code.begin(),
         std::ranges::lower_bound(stretch.code, needed, {}, &Instruction::address)},
        stretch.probes);
  }
  // Only now may the originals be overwritten.
  for (const Stretch& stretch : stretches) {
    if (stretch.springboard != 0) {
      patcher.jump_short(stretch.begin(), stretch.springboard);
      patcher.jump(stretch.springboard, stretch.trampoline);
    } else if (stretch.end() - stretch.begin() >= Patcher::kJumpSize) {
      patcher.jump(stretch.begin(), stretch.trampoline);
    } else {
      patcher.trap(stretch.begin(), stretch.trampoline);
      trapped += stretch.probes.size();
    }
  }
  return trapped;
}

}  // namespace stressmin
