#include "harness/worker/module_destructors.hpp"

#include <link.h>

#include <algorithm>
#include <span>
#include <vector>

#include "monitor/engine/engine.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

constinit std::vector<ExitHandler>* destructors = nullptr;
constinit ExitHandler loader_exit_handler = nullptr;

void add_destructors_of(const link_map& module) {
  const auto value_of = [&](ElfW(Sxword) tag) -> std::uintptr_t {
    const ElfW(Dyn)* entry = module.l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
  };
  const std::span array(
      reinterpret_cast<const ExitHandler*>(module.l_addr + value_of(DT_FINI_ARRAY)),
      value_of(DT_FINI_ARRAYSZ) / sizeof(ExitHandler));
  destructors->insert(destructors->end(), array.rbegin(), array.rend());
  if (value_of(DT_FINI) != 0)
    destructors->push_back(reinterpret_cast<ExitHandler>(module.l_addr + value_of(DT_FINI)));
}

void call_destructors() {
  if (engine->status().lasting_change != LastingChange::none) return loader_exit_handler();
  for (const ExitHandler destructor : *destructors) destructor();
}

}  // namespace

ExitHandler quicker_exit_handler(const LoadedModules& modules, ExitHandler of_the_loader) {
  if (of_the_loader == nullptr || !cpu::can_trap() ||
      !std::ranges::all_of(std::span(modules.all()).subspan(1), &Module::system))
    return of_the_loader;
  loader_exit_handler = of_the_loader;
  destructors = new std::vector<ExitHandler>;
  // Of the system's libraries, only those of C++ have something to do: they flush their streams.
  for (const link_map* module = _r_debug.r_map; module != nullptr; module = module->l_next) {
    const std::string_view name = file_name(module->l_name);
    if (module == _r_debug.r_map || name.starts_with("libstdc++.so") ||
        name.starts_with("libc++.so"))
      add_destructors_of(*module);
  }
  return call_destructors;
}

}  // namespace stressmin
