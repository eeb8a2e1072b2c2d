// Turns the memory accesses of rewritten code into engine operations. As with a compiler's hooks,
// the instruction itself runs after the probe, with no switch in between.

#include "monitor/binary/probes.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <vector>

#include "monitor/binary/declared.hpp"
#include "monitor/binary/watching.hpp"
#include "monitor/engine/context/cpu.hpp"
#include "monitor/engine/leaf.hpp"
#include "monitor/kernel/system_call.hpp"
#include "monitor/kernel/threads.hpp"
#include "monitor/kernel/time.hpp"

namespace stressmin {
namespace {

constexpr std::size_t kWordSize = sizeof(std::uint64_t);

/// A thread that reads the same few places of its own stack this often, and writes none, is
/// waiting for another thread to.
constexpr std::uint32_t kRepeatsOfAWait = 32;

constinit std::vector<AddressRange>* constants = nullptr;

/// The accesses of one instruction.
class ProbedInstruction {
 public:
  ProbedInstruction(Thread& self, MachineState& state, const Probe& probe)
      : self_(self), state_(state), probe_(probe) {}

  void read() {
    if (access(EventKind::read, operand(), probe_.size, MemoryOrder::acquire) &&
        !self_.shared_loads.has(operand()))
      self_.shared_loads.add(operand());
  }

  /// The rewriter cannot tell `*a = *a + 1` from `*a = *b + 1`.
  void write(bool may_write_back) {
    const bool writes_back = may_write_back && self_.shared_loads.has(operand());
    access(EventKind::write, operand(), probe_.size,
           writes_back ? MemoryOrder::acq_rel : MemoryOrder::release);
  }

  /// The instruction will read and write at once. Putting back what was there at the read makes it
  /// work on that old value, just as if another core had written in between. Clang compiles an
  /// atomic's `store(load() + 1)` to this too.
  void modify() {
    const std::uintptr_t address = operand();
    if (!access(EventKind::read, address, probe_.size, MemoryOrder::consume)) {
      return;
    }
    auto* memory = reinterpret_cast<std::byte*>(address);
    std::array<std::byte, 2 * kWordSize> old;
    std::memcpy(old.data(), memory, probe_.size);
    ++state_.return_address;  // so that the write has a place of its own
    access(EventKind::write, address, probe_.size, MemoryOrder::acq_rel);
    std::memcpy(memory, old.data(), probe_.size);
  }

  void begin_atomic(EventKind kind, MemoryOrder order) {
    const auto* address = reinterpret_cast<const void*>(operand());
    self_.is_in_probed_leaf =
        countdown.takes_locks &&
        leaf::take_atomic(address, probe_.size, !only_reads(kind), __ATOMIC_SEQ_CST, caller());
    if (self_.is_in_probed_leaf) return;
    engine->step_unless_alone(self_, kind, address, caller(), {probe_.size, order});
    engine->check_memory(address, probe_.size);
  }

  void end_atomic(bool failed) {
    if (probe_.origin == Probe::Origin::fragment) self_.has_met_unseen_code = true;
    if (self_.is_in_probed_leaf) return;
    const std::uintptr_t address = self_.operation.address;
    // Of 16 bytes, the value only has to show that something has changed.
    std::uint64_t value = cpu::peek(address, std::min<std::size_t>(probe_.size, kWordSize));
    if (probe_.size > kWordSize) value = mix(value, cpu::peek(address + kWordSize, kWordSize));
    meet_owner(address, true, !failed);
    engine->emit_memory(self_, value, failed ? kFailed : 0);
    engine->start_countdown(self_);
  }

  void masked(EventKind kind, const std::byte* wide) {
    const std::uintptr_t address = operand();
    for (std::size_t first = 0, end = 0; first < probe_.size; first = end += probe_.lane_size) {
      while (end < probe_.size &&
             is_lane_set(state_, wide, probe_.mask, end + probe_.lane_size - 1))
        end += probe_.lane_size;
      access(kind, address + first, end - first);
    }
  }

  /// A futex is taken over here, which is cheaper than the trap. The instruction is then skipped.
  void system_call() {
    if (state_[Register::rax] != SYS_futex) return;
    std::array<long, 6> arguments{};
    constexpr std::array kRegisters = {Register::rdi, Register::rsi, Register::rdx,
                                       Register::r10, Register::r8,  Register::r9};
    std::ranges::transform(kRegisters, arguments.begin(),
                           [&](Register name) { return static_cast<long>(state_[name]); });
    kernel::SystemCall call{self_, SYS_futex, arguments, caller()};
    state_[Register::rax] = static_cast<std::uint64_t>(kernel::dispatch(call));
    skip_instruction();
  }

  void pause() { kernel::yield(self_, caller()); }

  void fence() {
    engine->step_unless_alone(self_, EventKind::fence, nullptr, caller());
    engine->emit_memory(self_, 0);
  }

  /// The counter ticks three times in each virtual nanosecond.
  void read_time_stamp() {
    const auto ticks =
        3 * static_cast<std::uint64_t>(
                kernel::length_of(*kernel::read_clock(self_, CLOCK_MONOTONIC, caller())).count());
    state_[Register::rax] = ticks & UINT32_MAX;
    state_[Register::rdx] = ticks >> 32;
    if (probe_.scale != 0)
      state_[Register::rcx] = static_cast<std::uint64_t>(kernel::core_of(self_));
    skip_instruction();
  }

  void draw_random() {
    constexpr std::uint64_t kArithmeticFlags = 0x8d5;
    constexpr std::uint64_t kCarry = 1;
    std::uint64_t& target = state_[probe_.base];
    if (probe_.scale > 2) target = 0;
    kernel::fill_with_entropy(self_,
                              std::as_writable_bytes(std::span(&target, 1)).first(probe_.scale));
    state_.flags = (state_.flags & ~kArithmeticFlags) | kCarry;
    skip_instruction();
  }

  void touch_string(EventKind kind, Register pointer, std::uint64_t count) {
    const std::size_t size = count * probe_.size;
    access(kind, state_.goes_backwards() ? state_[pointer] + probe_.size - size : state_[pointer],
           size);
  }

  [[nodiscard]] std::uint64_t repeats() const {
    return probe_.repeat == Probe::Repeat::once ? 1 : state_[Register::rcx];
  }

  /// Another thread may run before the write, so a short copy is made here, of what was read.
  void copy_string() {
    touch_string(EventKind::read, Register::rsi, repeats());
    std::uint64_t& from = state_[Register::rsi];
    std::uint64_t& to = state_[Register::rdi];
    const std::size_t size = repeats() * probe_.size;
    std::array<std::byte, 256> carried;
    const bool carries = probe_.repeat != Probe::Repeat::once && !state_.goes_backwards() &&
                         size != 0 && size <= carried.size() && to - from >= size;
    if (carries) std::memcpy(carried.data(), reinterpret_cast<const void*>(from), size);
    touch_string(EventKind::write, Register::rdi, repeats());
    if (!carries) return;
    std::memcpy(reinterpret_cast<void*>(to), carried.data(), size);
    from += size;
    to += size;
    state_[Register::rcx] = 0;
  }

  /// cmps and scas stop at the element that ends their condition.
  void search_string(bool has_two) {
    const std::uint64_t step = state_.goes_backwards() ? -std::uint64_t{probe_.size} : probe_.size;
    const std::uint64_t sought = state_[Register::rax] & UINT64_MAX >> (64 - 8 * probe_.size);
    std::uint64_t count = 0;
    for (bool goes_on = true; goes_on && count < repeats(); ++count) {
      const auto element = [&](Register pointer) {
        std::uint64_t value = 0;
        std::memcpy(&value, reinterpret_cast<const void*>(state_[pointer] + count * step),
                    probe_.size);
        return value;
      };
      goes_on = (element(Register::rdi) == (has_two ? element(Register::rsi) : sought)) ==
                (probe_.repeat == Probe::Repeat::while_equal);
    }
    if (has_two) touch_string(EventKind::read, Register::rsi, count);
    touch_string(EventKind::read, Register::rdi, count);
  }

 private:
  [[nodiscard]] bool has_hooks() const {
    return probe_.origin >= Probe::Origin::assembly && probe_.origin <= Probe::Origin::excluded;
  }

  void skip_instruction() { state_.resume_at += kJumpOverProbe + probe_.size; }

  [[nodiscard]] Caller caller() const {
    return Caller::at(reinterpret_cast<std::uintptr_t>(&state_.return_address));
  }

  [[nodiscard]] std::uintptr_t operand() const {
    auto address = static_cast<std::uintptr_t>(probe_.displacement);
    if (probe_.base != Register::none) address += state_[probe_.base];
    if (probe_.index != Register::none) address += state_[probe_.index] * probe_.scale;
    if (probe_.bit_number == Register::none) return address;
    const unsigned bits = 8U * probe_.size;
    const std::int64_t bit =
        static_cast<std::int64_t>(state_[probe_.bit_number] << (64 - bits)) >> (64 - bits);
    return address + static_cast<std::uintptr_t>(bit >> std::countr_zero(bits)) * probe_.size;
  }

  /// Returns whether it was worth a step. `order` holds if an atomic could have compiled to this.
  bool access(EventKind kind, std::uintptr_t address, std::size_t size,
              MemoryOrder order = MemoryOrder::relaxed) {
    if (size == 0 || (!has_hooks() && is_private(kind, address, order))) return false;
    const auto* memory = reinterpret_cast<const std::byte*>(address);
    const bool is_plain = probe_.origin == Probe::Origin::compiled;
    if (is_plain ? leaf::take_access(kind, memory, size, caller())
                 : leaf::take_ordering_access(kind, memory, size, caller()))
      return true;

    // Vector code reads past the ends of a block on purpose, within its own alignment.
    const bool may_overreach = order == MemoryOrder::acquire && (size > kWordSize || is_plain);
    if (is_plain || size > kWordSize || (address & (size - 1)) != 0) order = MemoryOrder::relaxed;
    engine->step_unless_alone(self_, kind, memory, caller(), {size, order});
    if (!may_overreach ||
        !(engine->heap().is_usable(memory, 1) || engine->heap().is_usable(memory + size - 1, 1)))
      engine->check_memory(memory, size);
    if (order != MemoryOrder::relaxed)
      meet_owner(address, kind == EventKind::read, kind == EventKind::write);
    // libstdc++ loads both counts of a shared_ptr at once.
    if (order == MemoryOrder::acquire && size == kWordSize)
      engine->analysis().note_implied(self_, EventKind::acquire, memory + kWordSize / 2);
    engine->emit_access(self_);
    engine->start_countdown(self_);
    return true;
  }

  bool is_private(EventKind kind, std::uintptr_t address, MemoryOrder order) {
    if (engine->threads().owner_of(address) != &self_) {
      return kind == EventKind::read && std::ranges::any_of(*constants, [&](AddressRange range) {
               return range.contains(address);
             });
    }
    RecentLoads& reads = self_.private_loads;
    if (order != MemoryOrder::acquire) {
      reads = {};
    } else if (!reads.has(address)) {
      reads.add(address);
      reads.repeats = 0;
    } else if (reads.repeats < kRepeatsOfAWait) {
      ++reads.repeats;
    }
    return reads.repeats < kRepeatsOfAWait;
  }

  /// The owner's loads and stores in its own stack are not seen, and may be those of an atomic. So
  /// the race detector is told of every ordering that they could make.
  void meet_owner(std::uintptr_t address, bool acquires, bool releases) const {
    AnalysisListener* listener = engine->analysis().listener();
    const Thread* owner = listener == nullptr ? nullptr : engine->threads().owner_of(address);
    if (owner == nullptr || owner == &self_ || has_hooks()) return;
    if (acquires) listener->on_wake(owner->index, self_.index);
    if (releases) listener->on_wake(self_.index, owner->index);
  }

  Thread& self_;
  MachineState& state_;
  const Probe& probe_;
};

/// The inside of a library that nobody has asked about orders threads, but has no races, and only
/// its locked instructions have rows in a report. An excluded function has rows for all its steps.
class LibraryScope {
 public:
  LibraryScope(Thread& self, const Probe& probe) : self_(self) {
    if (probe.origin < Probe::Origin::excluded) return;
    const bool has_row =
        probe.origin == Probe::Origin::excluded ||
        (probe.kind >= Probe::Kind::atomic && probe.kind <= Probe::Kind::after_compare_exchange);
    self.scopes.enter(scope_.emplace(has_row ? Scope::unchecked : Scope::primitive));
  }
  LibraryScope(const LibraryScope&) = delete;
  LibraryScope& operator=(const LibraryScope&) = delete;
  ~LibraryScope() {
    if (scope_) self_.scopes.leave(*scope_);
  }

 private:
  Thread& self_;
  std::optional<Scope> scope_;
};

}  // namespace

void ignore_constants(std::uintptr_t begin, std::uintptr_t end) {
  if (constants == nullptr) constants = new std::vector<AddressRange>;
  std::erase_if(*constants, [&](AddressRange known) { return known.low == begin; });
  constants->push_back({begin, end});
}

extern "C" [[gnu::used]] void stressmin_on_probe(MachineState& state, const void* description,
                                                 const std::byte* wide) {
  Thread* self = this_thread;
  if (self == nullptr) return;
  Probe probe;
  std::memcpy(&probe, description, sizeof probe);
  using enum Probe::Kind;
  if (probe.kind == entry)
    return enter_declared(*self, state, static_cast<std::size_t>(probe.displacement));
  if (probe.kind == loader_entry)
    return watch_return_to(Caller::at(state[Register::rsp]).return_address());
  if (probe.kind == return_site) {
    catch_up_with_loader();
    return return_from_declared(*self, state);
  }

  ProbedInstruction instruction(*self, state, probe);
  if (probe.only_in_primitives && !self->scopes.is_in(Scope::primitive)) return;
  const LibraryScope scope(*self, probe);
  switch (probe.kind) {
    case read: return instruction.read();
    case write: return instruction.write(false);
    case write_back: return instruction.write(true);
    case modify: return instruction.modify();
    case atomic: return instruction.begin_atomic(EventKind::atomic_update, MemoryOrder::seq_cst);
    case atomic_load: return instruction.begin_atomic(EventKind::atomic_load, MemoryOrder::acquire);
    case atomic_store:
      return instruction.begin_atomic(EventKind::atomic_store, MemoryOrder::release);
    case pause: return instruction.pause();
    case fence: return instruction.fence();
    case time_stamp: return instruction.read_time_stamp();
    case random: return instruction.draw_random();
    case after_atomic: return instruction.end_atomic(false);
    case after_compare_exchange: return instruction.end_atomic(!state.zero_flag());
    case masked_read: return instruction.masked(EventKind::read, wide);
    case masked_write: return instruction.masked(EventKind::write, wide);
    case system_call: return instruction.system_call();
    case copy_string: return instruction.copy_string();
    case fill_string:
      return instruction.touch_string(EventKind::write, Register::rdi, instruction.repeats());
    case load_string:
      return instruction.touch_string(EventKind::read, Register::rsi, instruction.repeats());
    case compare_strings: return instruction.search_string(true);
    default: return instruction.search_string(false);
  }
}

}  // namespace stressmin
