// The library that the runtime loads when there is machine code to watch.

#include <algorithm>
#include <new>

#include "monitor/binary/rewriter.hpp"
#include "monitor/binary/rewriter/function_names.hpp"
#include "monitor/binary/rewriter/module_rewriter.hpp"
#include "monitor/binary/rewriter/placement.hpp"
#include "os/error.hpp"

namespace stressmin {
namespace {

constinit Rewriter::Host host{};

class CodeRewriter final : public Rewriter {
 public:
  Result rewrite(std::span<const Module> modules, std::span<const std::uint32_t> chosen,
                 std::span<const std::uint32_t> suspects,
                 std::span<const DeclaredFunction> functions) override {
    Result result;
    std::vector<bool> found(functions.size());
    for (std::uint32_t index = 0; index < modules.size(); ++index) {
      const Module& module = modules[index];
      const bool is_chosen = std::ranges::count(chosen, index) > 0;
      const bool is_suspect = std::ranges::count(suspects, index) > 0;
      const bool may_have_functions = !module.system && !functions.empty();
      if (!is_chosen && !is_suspect && !may_have_functions) continue;
      probed_.erase(probed_.lower_bound(module.begin),
                    probed_.lower_bound(module.end));  // it may be new there
      ElfFile file(module.path);
      const bool has_hooks = file.imports("__tsan_init");
      const bool watches_memory = is_chosen && !has_hooks;
      std::optional<ModuleRewriter> rewriter;
      if (watches_memory) rewriter.emplace(module, file).watch_all_memory();
      if (watches_memory) result.whole.push_back(index);
      bool has_function = false;
      for (std::size_t number = 0; may_have_functions && number < functions.size(); ++number) {
        const DeclaredFunction& function = functions[number];
        for (const std::uintptr_t address :
             find_functions(function.name, module, file, index == 0)) {
          if (!rewriter) rewriter.emplace(module, file);
          if (rewriter->watch_function(address, number,
                                       !has_hooks && function.role != DeclaredFunction::Role::show))
            found[number] = has_function = true;
        }
      }
      // What the user has declared of a library takes the place of what would be found in it.
      const bool is_hooked = has_hooks || !(module.foreign || module.system);
      const bool is_found = is_suspect && !watches_memory && (is_hooked || !has_function);
      if (is_found && is_hooked) {
        if (!rewriter) rewriter.emplace(module, file, needs_probes);
        result.has_atomics_in_assembly |= rewriter->watch_beside_hooks();
      } else if (is_found && watch_library(rewriter, module, file)) {
        result.whole.push_back(index);
      }
      if (rewriter) finish(*rewriter, module, watches_memory, result);
      result.has_unpatched_assembly |= is_found && is_hooked && rewriter->left_alone() > 0;
    }
    patcher_.seal();
    if (const auto missing = std::ranges::find(found, false); missing != found.end()) {
      throw Error("the program and its libraries have no function '" +
                  functions[static_cast<std::size_t>(missing - found.begin())].name +
                  "'; name one that was not inlined, or if it is stripped, the offset of its first "
                  "instruction, as in 0x11a0 or libfoo.so+0x11a0");
    }
    return result;
  }

  void add_probe(std::uintptr_t address, Probe::Kind kind) override {
    if (!probed_.insert(address).second) return;
    patcher_.add_probe({.instruction = address, .kind = kind});
    patcher_.seal();
  }

  [[nodiscard]] bool calls_dlopen(const Module& module) const override {
    return ElfFile(module.path).imports("dlopen");
  }

  [[nodiscard]] std::uintptr_t trampoline_for(std::uintptr_t address) const override {
    return patcher_.trampoline_for(address);
  }
  [[nodiscard]] std::uintptr_t original_of(std::uintptr_t address) const override {
    return patcher_.original_of(address);
  }

 private:
  /// A library that only counts references needs no more than the functions that do so. Returns
  /// whether all of it is watched.
  static bool watch_library(std::optional<ModuleRewriter>& rewriter, const Module& module,
                            ElfFile& file) {
    // Decoded code takes some thirty times its own size.
    constexpr std::size_t kLargestWholeLibrary = 2 << 20;
    const bool is_whole = rewriter.emplace(module, file, needs_probes).waits_by_itself() &&
                          !module.system &&
                          file.section(".text").bytes.size() <= kLargestWholeLibrary;
    if (is_whole) rewriter.emplace(module, file);
    rewriter->watch_library(is_whole ? Probe::Origin::library : Probe::Origin::fragment);
    return is_whole;
  }

  void finish(ModuleRewriter& rewriter, const Module& module, bool watches_memory, Result& result) {
    if (watches_memory && rewriter.code().is_empty()) {
      throw Error(module.path +
                  " has no unwind table (.eh_frame), so its functions cannot be found; test it "
                  "without watching its memory");
    }
    ObservedCode::Rewritten count = rewriter.apply(patcher_, probed_);
    if (watches_memory) result.watched.push_back(std::move(count));
    result.constants.emplace_back(module.begin, rewriter.code().end_of_constants());
  }

  Patcher patcher_{host.probe_function};
  std::set<std::uintptr_t> probed_;
};

}  // namespace

Rewriter* stressmin_make_rewriter(const Rewriter::Host& lent) {
  host = lent;
  return new CodeRewriter;
}

}  // namespace stressmin

// The linker script keeps these inside this library. The test may have its own.
void* operator new(std::size_t size) { return stressmin::host.allocate(size); }
void operator delete(void* block) noexcept { stressmin::host.release(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { stressmin::host.release(block); }
