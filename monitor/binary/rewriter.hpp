#pragma once

#include <cstdint>
#include <span>

#include "monitor/binary/probe.hpp"
#include "monitor/interpose/process/traps.hpp"
#include "trace/run.hpp"
#include "trace/watch.hpp"

// A program that does not link the runtime gets it through LD_PRELOAD. If its memory accesses are
// to be seen, the server loads rewriter/ as a library of its own, once, before it forks. That
// decodes each function with Zydis, moves the instructions that may touch shared memory out to
// trampolines, and puts a probe before each. A library from `dlopen`, and the return site of an
// indirect call of a declared function, are rewritten during the run.
//
// The same rewriter watches the inline assembly that cmake/assembler/as has marked. It is not
// loaded unless the bytes of some module may hold such marks or locked instructions (marks.hpp).

namespace stressmin {

/// Puts probes into the code of this process. It lives in a library of its own, with Zydis and
/// libelf, so that only a watched program pays for loading those, and for forking with them.
class Rewriter : public Trampolines {
 public:
  /// What the runtime lends it.
  struct Host {
    std::uintptr_t probe_function;
    void* (*allocate)(std::size_t);
    void (*release)(void*);
  };

  struct Result {
    std::vector<ObservedCode::Rewritten> watched;
    /// What the watched modules can only read: their code, constants and imports.
    std::vector<std::pair<std::uintptr_t, std::uintptr_t>> constants;
    std::vector<std::uint32_t> whole;  // the modules of which all memory accesses are now seen
    bool has_unpatched_assembly = false;
    bool has_atomics_in_assembly = false;
  };

  /// Watches the memory accesses of the `chosen` modules, the functions wherever they are, and
  /// whatever synchronizes without a hook in the `suspects`.
  /// Throws an Error that says why it cannot.
  virtual Result rewrite(std::span<const Module> modules, std::span<const std::uint32_t> chosen,
                         std::span<const std::uint32_t> suspects,
                         std::span<const DeclaredFunction> functions) = 0;

  /// Makes sure of one probe, before an instruction that may be in any module.
  virtual void add_probe(std::uintptr_t address, Probe::Kind kind) = 0;

  [[nodiscard]] virtual bool calls_dlopen(const Module& module) const = 0;

 protected:
  ~Rewriter() = default;
};

extern "C" [[gnu::visibility("default")]] Rewriter* stressmin_make_rewriter(
    const Rewriter::Host& host);

}  // namespace stressmin
