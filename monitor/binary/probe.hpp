#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// What rewritten x86-64 code hands to the runtime.
//
// A probe is a call of `stressmin_probe`, made with the stack pointer moved past the red zone and
// followed by a short jump over a Probe, which says what the instruction is about to do. That
// function saves all registers as a MachineState. To unwinders it looks as if the original
// instruction had called it, so stacks and places need to know nothing of rewriting.

namespace stressmin {

/// The general registers, in the processor's numbering.
enum class Register : std::uint8_t {
  rax,
  rcx,
  rdx,
  rbx,
  rsp,
  rbp,
  rsi,
  rdi,
  r8,
  r9,
  r10,
  none = 16
};

inline constexpr std::size_t kRedZone = 128;

struct Probe {
  enum class Kind : std::uint8_t {
    read,
    write,
    write_back,  // of a value that may have been computed from the one before
    modify,      // a read and a write, with no lock
    atomic,
    after_atomic,
    after_compare_exchange,
    atomic_load,  // These two are the moves of inline assembly.
    atomic_store,
    masked_read,
    masked_write,
    copy_string,  // movs
    fill_string,  // stos
    load_string,  // lods
    compare_strings,
    scan_string,
    system_call,  // From here on, `size` is the length of the instruction.
    pause,
    fence,
    time_stamp,    // rdtsc, or rdtscp if `scale` is 1
    random,        // rdrand or rdseed, of `scale` bytes into `base`
    entry,         // of the declared function with the index `displacement`
    loader_entry,  // of dlopen or dlclose
    return_site,
  };
  /// Why the instruction is watched.
  enum class Origin : std::uint8_t {
    request,   // The user has asked for its module or its function.
    assembly,  // It is marked, in code that otherwise has hooks.
    compiled,  // The assembler has found that the compiler gave it no hook.
    excluded,  // The same, in a function that the program keeps from ThreadSanitizer.
    library,   // It is in a library that synchronizes, all of which is watched.
    fragment,  // It is in code of which only the atomics and their functions are watched.
  };

  enum class Repeat : std::uint8_t { once, while_equal, while_unequal };  // `rep` is the second

  std::uint64_t instruction = 0;  // first, where the assembly code looks for it
  std::int64_t displacement = 0;
  std::uint8_t size = 0;
  Kind kind = Kind::read;
  Register base = Register::none;
  Register index = Register::none;
  std::uint8_t scale = 0;                // of the index
  Register bit_number = Register::none;  // of bt and its kin, which can reach past their operand
  std::uint8_t mask = 0;                 // a vector register
  std::uint8_t lane_size = 0;
  Repeat repeat = Repeat::once;
  Origin origin = Origin::request;
  bool only_in_primitives = false;   // the rest of its module is not watched
  bool saves_wide_registers = true;  // all but the general and the SSE ones, which is slow
};

/// cmake/assembler/hooks.awk pushes this past the red zone, and calls `__stressmin_probe` or, from
/// a function that uses more than the SSE registers, `__stressmin_wide_probe`. Programs that have
/// been built depend on these numbers.
struct CompiledProbe {
  enum class Kind : std::uint8_t { read, write, modify, copy, fill, load, compare, scan, unknown };

  Kind kind;
  std::uint8_t size;
  Probe::Repeat repeat;
  bool is_excluded;
  std::uint32_t padding;
  std::uintptr_t address;
};

/// This is the distance from the return address of a probe's call to the code that follows.
inline constexpr std::size_t kJumpOverProbe = 2 + sizeof(Probe);

struct MachineState {
  std::uint64_t& operator[](Register name) { return registers[static_cast<std::size_t>(name)]; }
  [[nodiscard]] bool zero_flag() const { return (flags >> 6 & 1) != 0; }
  [[nodiscard]] bool goes_backwards() const { return (flags >> 10 & 1) != 0; }

  std::uintptr_t return_address;  // for unwinders: one past the start of the instruction
  std::uint64_t padding;          // zero, since the proof of a livelock hashes it too
  std::array<std::array<std::byte, 16>, 16> vectors;  // their low halves
  std::array<std::uint64_t, 16> registers;
  std::uint64_t flags;
  std::uintptr_t resume_at;
};

}  // namespace stressmin
