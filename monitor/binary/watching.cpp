#include "monitor/binary/watching.hpp"

#include <dlfcn.h>

#include <link.h>
#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "monitor/binary/compiled_probes.hpp"
#include "monitor/binary/declared.hpp"
#include "monitor/binary/marks.hpp"
#include "monitor/binary/probes.hpp"
#include "monitor/binary/rewriter.hpp"
#include "monitor/interpose/process/traps.hpp"
#include "monitor/interpose/real.hpp"
#include "os/error.hpp"
#include "trace/names.hpp"

namespace stressmin {
namespace {

struct AwaitedLibrary {
  std::string name;
  std::uintptr_t begin = 0;  // while it is open
};

constinit Rewriter* rewriter = nullptr;
constinit std::vector<AwaitedLibrary>* awaited = nullptr;
constinit std::size_t modules_at_start = 0;

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  return ::realpath(path.c_str(), buffer.data()) == nullptr ? path : buffer.data();
}

/// Returns whether the name means this library. "libfoo.so.1" also answers to "libfoo.so",
/// "libfoo", "foo" and its path.
bool answers_to(const Module& library, const std::string& name) {
  if (name.find('/') != std::string::npos) return real_path(name) == real_path(library.path);
  const auto fits = [&](std::string_view file) {
    return file.starts_with(name) && (file.size() == name.size() || file[name.size()] == '.');
  };
  const std::string_view file = file_name(library.path);
  return fits(file) || (file.starts_with("lib") && fits(file.substr(3))) ||
         file_name(real_path(library.path)) == name;
}

std::uint32_t find_library(std::span<const Module> modules, const std::string& name) {
  const auto found = std::find_if(modules.begin() + 1, modules.end(),
                                  [&](const Module& module) { return answers_to(module, name); });
  return found == modules.end() ? kNone : static_cast<std::uint32_t>(found - modules.begin());
}

[[noreturn]] void refuse_missing(const std::string& name, std::span<const Module> modules) {
  std::string others;
  for (const Module& module : modules.subspan(1)) {
    if (!module.system)
      others.append(others.empty() ? "; choose from " : ", ").append(file_name(module.path));
  }
  throw Error("--watch-library: the program has no library '" + name + "'" + others);
}

/// Those that are not loaded yet become awaited.
std::vector<std::uint32_t> choose_modules(const Watch& watch, std::span<const Module> modules) {
  const auto opens_libraries = [](const Module& module) {
    return !module.system && rewriter->calls_dlopen(module);
  };
  std::vector<std::uint32_t> chosen(watch.memory ? 1 : 0);
  for (const std::string& name : watch.libraries) {
    const std::uint32_t index = find_library(modules, name);
    if (index == kNone) {
      if (std::ranges::none_of(modules, opens_libraries)) refuse_missing(name, modules);
      awaited->push_back({name});
    } else if (modules[index].system && !file_name(modules[index].path).starts_with("libatomic.")) {
      throw Error("--watch-library: stressmin itself runs on " +
                  std::string(file_name(modules[index].path)) +
                  ", so that cannot be watched; leave it out");
    } else {
      chosen.push_back(index);
    }
  }
  return chosen;
}

/// Returns the modules that may synchronize in ways that no hook shows.
std::vector<std::uint32_t> find_suspects() {
  std::vector<std::uint32_t> suspects;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* list) {
        for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_X | PF_R)) != (PF_X | PF_R))
            continue;
          const std::uintptr_t code = info->dlpi_addr + segment.p_vaddr;
          const std::uint32_t index = engine->modules().find(code);
          const Module& module = engine->modules().all()[index];
          // The runtime runs on the other system libraries, and a plain executable has its option.
          const bool is_left_out = module.system ? !file_name(module.path).starts_with("libc++")
                                                 : index == 0 && module.foreign;
          if (!is_left_out && may_synchronize_unseen(
                                  {reinterpret_cast<const std::uint8_t*>(code), segment.p_filesz},
                                  module.foreign || module.system))
            static_cast<std::vector<std::uint32_t>*>(list)->push_back(index);
        }
        return 0;
      },
      &suspects);
  return suspects;
}

std::vector<ObservedCode::Rewritten> rewrite(std::span<const std::uint32_t> chosen,
                                             std::span<const std::uint32_t> suspects,
                                             std::span<const DeclaredFunction> functions) {
  Rewriter::Result result = rewriter->rewrite(engine->modules().all(), chosen, suspects, functions);
  if (result.has_atomics_in_assembly) engine->modules().note_atomics_in_assembly();
  if (result.has_unpatched_assembly) engine->status().raise(Notice::unseen_assembly);
  for (const std::uint32_t index : result.whole) engine->modules().note_watched(index);
  for (const auto& [begin, end] : result.constants) ignore_constants(begin, end);
  measure_wide_registers();
  for (const std::uint32_t index : chosen) engine->modules().note_watched(index);
  return std::move(result.watched);
}

/// Does work in the middle of a run, and ends the run if that throws an Error.
void unless_it_fails(auto work) {
  const InterpositionOff interposition_off;
  try {
    const int error = errno;
    work();
    errno = error;
  } catch (const Error& error) {
    engine->endings().give_up(Ending::unsupported, error.what());
  }
}

Rewriter* load_rewriter() {
  const std::string runtime = real_path(engine->modules().runtime().path);
  const std::string path = runtime.substr(0, runtime.rfind('/') + 1) + STRESSMIN_REWRITER;
  void* library = ::dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) throw Error(std::string(::dlerror()) + "; install stressmin again");
  engine->modules().adopt_new_as_system();
  const auto make = reinterpret_cast<decltype(&stressmin_make_rewriter)>(
      ::dlsym(library, "stressmin_make_rewriter"));
  return make({probe_function(), [](std::size_t size) { return operator new(size); },
               [](void* block) { operator delete(block); }});
}

}  // namespace

ObservedCode start_watching(const Watch& watch) {
  ObservedCode observed{.functions = watch.functions.size()};
  find_read_only_memory();
  const std::vector<std::uint32_t> suspects = find_suspects();
  if (!watch.empty() || !suspects.empty()) {
    rewriter = load_rewriter();
    awaited = new std::vector<AwaitedLibrary>;
    catch_traps(*rewriter);
    declare_functions(watch.functions);
    try {
      observed.watched =
          rewrite(choose_modules(watch, engine->modules().all()), suspects, watch.functions);
    } catch (const Error&) {
      if (!watch.empty()) throw;
      engine->status().raise(Notice::unseen_assembly);
    }
    for (const AwaitedLibrary& library : *awaited) observed.awaited.push_back(library.name);
  }
  // An interposer would hide the caller from dlopen, which searches that one's own paths.
  if (!observed.awaited.empty()) {
    for (void* function : {next_definition<"dlopen">(), next_definition<"dlclose">()})
      rewriter->add_probe(reinterpret_cast<std::uintptr_t>(function), Probe::Kind::loader_entry);
  }
  for (const Module& module : engine->modules().all()) {
    if (module.foreign) observed.unwatched.emplace_back(file_name(module.path));
  }
  modules_at_start = engine->modules().all().size();
  return observed;
}

void catch_up_with_loader() {
  if (awaited->empty() || !engine->modules().changed()) return;
  unless_it_fails([] {
    const LoadedModules now;
    for (AwaitedLibrary& library : *awaited) {
      const std::uint32_t index = find_library(now.all(), library.name);
      const std::uintptr_t before =
          std::exchange(library.begin, index == kNone ? 0 : now.all()[index].begin);
      if (before == library.begin) continue;
      ignore_constants(before, before);
      if (index == kNone) continue;
      rewrite(std::array{engine->modules().take_in(now.all()[index])}, {}, {});
      engine->status().raise(Notice::awaited_library);
    }
  });
}

bool has_opened_unwatched_library() {
  if (!engine->modules().changed()) return false;
  if (awaited == nullptr || awaited->empty()) return true;
  engine->modules().refresh();
  return std::ranges::any_of(std::span(engine->modules().all()).subspan(modules_at_start),
                             &Module::foreign);
}

void watch_return_to(std::uintptr_t address) {
  unless_it_fails([&] { rewriter->add_probe(address, Probe::Kind::return_site); });
}

}  // namespace stressmin
