// The probes that the assembler puts before accesses which the compiler has given no hook.

#include "monitor/binary/compiled_probes.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "monitor/binary/probes.hpp"
#include "monitor/engine/call_checks.hpp"
#include "monitor/engine/engine.hpp"

namespace stressmin {
namespace {

constinit std::vector<AddressRange>* read_only = nullptr;  // sorted

bool is_read_only(std::uintptr_t address) {
  const auto range = std::ranges::upper_bound(*read_only, address, {}, &AddressRange::high);
  return range != read_only->end() && range->contains(address);
}

/// The compiler also leaves the hooks out for variables that it knows to be private, which are far
/// more. So an access to the thread's own stack is a step only near what another has touched.
bool is_private_so_far(const Thread& self, const CompiledProbe& given, MachineState& state) {
  constexpr std::uintptr_t kSizeOfAnObject = 64;
  const bool is_string = given.kind >= CompiledProbe::Kind::copy;
  const bool has_source = is_string && given.kind != CompiledProbe::Kind::fill &&
                          given.kind != CompiledProbe::Kind::scan;
  const std::size_t size =
      given.size * (given.repeat == Probe::Repeat::once ? 1 : state[Register::rcx]);
  const std::array accesses = {AddressRange{given.address, given.address + size},
                               AddressRange{state[Register::rsi], state[Register::rsi] + size}};
  const std::span made = std::span(accesses).first(has_source ? 2 : 1);
  if (!std::ranges::all_of(made, [&](AddressRange access) {
        return self.stack.contains(access.low) &&
               (self.visited.high + kSizeOfAnObject <= access.low ||
                access.high + kSizeOfAnObject <= self.visited.low);
      }))
    return false;
  if (RunState& run = engine->state_for_a_leaf();
      (call_checks.reasons & kForAProof) != 0 && !run.has_joined_all()) {
    for (const AddressRange access : made)
      run.unscheduled_accesses.emplace_back(self.index, access);
  }
  return true;
}

}  // namespace

void find_read_only_memory() {
  read_only = new std::vector<AddressRange>;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* /*unused*/) {
        for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          const std::uintptr_t begin = info->dlpi_addr + segment.p_vaddr;
          if (segment.p_type == PT_GNU_RELRO ||
              (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0))
            read_only->push_back({begin, begin + segment.p_memsz});
        }
        return 0;
      },
      nullptr);
  std::ranges::sort(*read_only, {}, &AddressRange::high);
}

extern "C" [[gnu::used]] void stressmin_on_compiled_probe(MachineState& state,
                                                          const CompiledProbe& given,
                                                          const std::byte* wide) {
  using enum Probe::Kind;
  constexpr std::array kKinds = {read,        write,       modify,          copy_string,
                                 fill_string, load_string, compare_strings, scan_string};
  const Thread* self = this_thread;
  if (self == nullptr) return;
  if (given.kind == CompiledProbe::Kind::unknown) return note_unseen_instruction();
  if (given.kind == CompiledProbe::Kind::read && is_read_only(given.address)) return;
  if (is_private_so_far(*self, given, state)) return;
  const bool may_be_atomic = given.is_excluded && !self->stack.contains(given.address);
  const Probe probe{.displacement = static_cast<std::int64_t>(given.address),
                    .size = given.size,
                    .kind = kKinds[static_cast<std::size_t>(given.kind)],
                    .repeat = given.repeat,
                    .origin = may_be_atomic ? Probe::Origin::excluded : Probe::Origin::compiled};
  stressmin_on_probe(state, &probe, wide);
}

}  // namespace stressmin
