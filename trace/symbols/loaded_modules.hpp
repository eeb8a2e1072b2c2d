#pragma once

#include <cstdint>
#include <vector>

#include "trace/run.hpp"

namespace stressmin {

/// The modules of this process. Indices never change, and the executable is the first.
class LoadedModules {
 public:
  LoadedModules();

  [[nodiscard]] const std::vector<Module>& all() const { return modules_; }

  /// Returns the module that holds `address`, or kNone. Notices libraries loaded since the last
  /// call.
  std::uint32_t find(std::uintptr_t address);
  [[nodiscard]] std::uint32_t find_known(std::uintptr_t address) const;

  [[nodiscard]] const Module& runtime() const { return modules_[runtime_]; }

  [[nodiscard]] bool in_runtime(std::uintptr_t address) const {
    return address >= runtime().begin && address < runtime().end;
  }

  /// Returns whether the code belongs to the C library, the loader or the unwinder. These hold
  /// locks that the engine cannot see, so no switch may happen while they call out.
  [[nodiscard]] bool in_c_library(std::uintptr_t address) const;

  [[nodiscard]] bool in_system_library(std::uintptr_t address) const;

  void refresh();
  /// Returns the index of a module that has just been loaded, perhaps where a closed one was.
  std::uint32_t take_in(const Module& module);
  /// Takes the libraries that were loaded since the last call for the runtime's own.
  void adopt_new_as_system();
  /// The module's code has been rewritten, so its memory accesses are seen.
  void note_watched(std::uint32_t index) { modules_[index].foreign = false; }

  /// Returns whether the program links a library without hooks that might pass data between
  /// threads.
  [[nodiscard]] bool may_order_unseen() const { return may_order_unseen_; }

  [[nodiscard]] bool have(std::uintptr_t address) const { return find_known(address) != kNone; }

  /// Returns whether any of those that are known to have come later is neither hooked nor watched.
  [[nodiscard]] bool has_opened_foreign() const;

  void note_atomics_in_assembly() { have_atomics_in_assembly_ = true; }
  [[nodiscard]] bool have_atomics_in_assembly() const { return have_atomics_in_assembly_; }

  /// Returns whether a library was loaded since this object was made.
  [[nodiscard]] bool changed() const;

 private:
  std::vector<Module> modules_;
  std::vector<std::uint32_t> c_library_;
  std::size_t known_at_start_ = 0;
  std::uint32_t runtime_ = 0;
  std::uint64_t loads_ = 0;
  bool have_atomics_in_assembly_ = false;
  bool may_order_unseen_ = false;
};

}  // namespace stressmin
