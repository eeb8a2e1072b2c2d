#include "monitor/engine/known_functions.hpp"

#include <link.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "trace/names.hpp"

namespace stressmin {
namespace {

/// All that the functions which begin like this do to other threads is a step, or does not matter.
constexpr auto kSeenPrefixes = std::to_array<std::string_view>(
    {// Hooks, the harness, and what the compiler calls by itself.
     "__tsan_", "__wrap_", "__sanitizer_", "__atomic_", "Annotate", "stressmin", "_ZN9stressmin",
     "_ZNK9stressmin", "__cxa_", "_Unwind_", "__tls_get_addr", "__errno_location", "__dynamic_cast",
     // Threads and waiting.
     "pthread_", "sem_", "thrd_", "mtx_", "cnd_", "call_once", "sched_yield", "syscall",
     "_ZNSt6thread", "_ZNSt18condition_variable", "_ZNSt28__atomic_futex", "_ZNSt13__future_base",
     "_ZNSt15__exception_ptr", "_ZNSt3__15mutex", "_ZNSt3__16thread", "_ZNSt3__115__thread_struct",
     "_ZNSt3__118condition_variable", "_ZNSt3__119__thread_local_data",
     // The heap.
     "_Znw", "_Zna", "_Zdl", "_Zda",
     // Clocks, which are reported as inputs.
     "_ZNSt6chrono", "_ZNSt3__16chrono", "clock_"});

constexpr auto kSeenNames = std::to_array<std::string_view>(
    {"malloc", "calloc", "free", "aligned_alloc", "exit", "sleep", "usleep", "nanosleep", "time",
     "rand", "random", "read", "write", "close", "poll"});

/// These touch memory unseen, but take no lock and have no atomic.
constexpr auto kOrderlessPrefixes =
    std::to_array<std::string_view>({"str",
                                     "mem",
                                     "wcs",
                                     "wmem",
                                     "bcmp",
                                     "__str",
                                     "__mem",
                                     "__ctype_",
                                     "sprintf",
                                     "snprintf",
                                     "_ZSt18_Rb_tree",
                                     "_ZSt28_Rb_tree",
                                     "_ZSt29_Rb_tree",
                                     "_ZSt11_Hash_bytes",
                                     "_ZNSaI",
                                     "_ZNSt8__detail15_List_node",
                                     "_ZNKSt8__detail20_Prime_rehash",
                                     "_ZNSt7__cxx1112basic_string",
                                     "_ZNKSt7__cxx1112basic_string",
                                     "_ZNSt3__112basic_string",
                                     "_ZNKSt3__112basic_string"});

constexpr HiddenEffect kOfALibraryCall{kLibraryCalls, true};

HiddenEffect effect_of(std::string_view name) {
  const auto begins_it = [&](std::string_view prefix) { return name.starts_with(prefix); };
  // It is no step to set a primitive up, or to store what has been asked for.
  const bool is_accessor =
      (begins_it("pthread_") || begins_it("sem_")) && !name.ends_with("specific") &&
      (name.find("_get") != std::string_view::npos || name.find("_set") != std::string_view::npos ||
       name == "pthread_sigmask");
  if (is_accessor || name == "posix_memalign" || name.ends_with("_init") ||
      begins_it("pthread_key_") || std::ranges::any_of(kOrderlessPrefixes, begins_it))
    return {.gaps = kLibraryCalls};
  if (name == "puts" || name == "putchar") return {.may_order = true};
  const bool is_seen =
      std::ranges::count(kSeenNames, name) > 0 || std::ranges::any_of(kSeenPrefixes, begins_it);
  return is_seen ? HiddenEffect() : kOfALibraryCall;
}

void add_imports(const dl_phdr_info& info, const ElfW(Dyn) * dynamic, const LoadedModules& modules,
                 std::vector<KnownCode>& functions) {
  std::array<std::uintptr_t, DT_NUM> entries{};  // The loader has made these addresses absolute.
  for (; dynamic->d_tag != DT_NULL; ++dynamic) {
    if (dynamic->d_tag < DT_NUM) entries[dynamic->d_tag] = dynamic->d_un.d_ptr;
  }
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(entries[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(entries[DT_STRTAB]);
  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
    for (const ElfW(Rela) & relocation :
         std::span(reinterpret_cast<const ElfW(Rela)*>(entries[table]),
                   entries[size] / sizeof(ElfW(Rela)))) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      const std::uintptr_t entry =
          *reinterpret_cast<std::uintptr_t*>(info.dlpi_addr + relocation.r_offset);
      if (!modules.in_system_library(entry)) continue;
      const std::string_view name = names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
      const bool is_of_mathematics =
          file_name(modules.all()[modules.find_known(entry)].path).starts_with("libm.");
      functions.push_back(
          {{entry, entry + 1}, is_of_mathematics ? HiddenEffect{kLibraryCalls} : effect_of(name)});
    }
  }
}

}  // namespace

std::vector<KnownCode> known_functions(const LoadedModules& modules) {
  struct Search {
    const LoadedModules& modules;
    std::vector<KnownCode> functions;
  } search{modules};
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* argument) {
        auto& [all, functions] = *static_cast<Search*>(argument);
        for (const ElfW(Phdr) & header : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          const std::uintptr_t begin = info->dlpi_addr + header.p_vaddr;
          const std::uint32_t index = header.p_type == PT_DYNAMIC ? all.find_known(begin) : kNone;
          if (index != kNone && !all.all()[index].system && !all.all()[index].foreign)
            add_imports(*info, reinterpret_cast<const ElfW(Dyn)*>(begin), all, functions);
        }
        return 0;
      },
      &search);
  return std::move(search.functions);
}

std::vector<KnownCode> known_modules(const LoadedModules& modules) {
  std::vector<KnownCode> known;
  for (const Module& module : modules.all()) {
    // Where a library that is neither hooked nor watched may order threads, memory is not weak.
    if (module.foreign) known.push_back({{module.begin, module.end}, {kUnhookedCalls}});
    if (module.system) {
      known.push_back({{module.begin, module.end},
                       &module == &modules.runtime() ? HiddenEffect() : kOfALibraryCall});
    }
  }
  return known;
}

}  // namespace stressmin
