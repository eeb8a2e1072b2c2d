#include "trace/symbols/loaded_modules.hpp"

#include <link.h>
#include <unistd.h>

#include <pthread.h>
#include <algorithm>
#include <array>
#include <climits>
#include <span>

#include "trace/names.hpp"

namespace stressmin {
namespace {

constexpr auto kCLibrary = std::to_array<std::string_view>(
    {"libc.so", "libm.so", "ld-linux", "libgcc_s.so", "libpthread.so", "linux-vdso"});
constexpr auto kOtherSystemLibraries =
    std::to_array<std::string_view>({"libstdc++.so", "libc++.so", "libc++abi.so", "libatomic.so",
                                     "libstressmin.so", "libboost_context.so"});

bool is_one_of(std::string_view path, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(
      prefixes, [&](std::string_view prefix) { return file_name(path).starts_with(prefix); });
}

std::string executable_path() {
  std::array<char, PATH_MAX> path{};
  const ssize_t size = ::readlink("/proc/self/exe", path.data(), path.size());
  return {path.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

/// Returns whether the module was linked against that library.
bool needs(const dl_phdr_info& info, std::string_view library) {
  const std::span segments(info.dlpi_phdr, info.dlpi_phnum);
  const auto dynamic = std::ranges::find(segments, ElfW(Word){PT_DYNAMIC}, &ElfW(Phdr)::p_type);
  if (dynamic == segments.end()) return false;
  const std::span entries(reinterpret_cast<const ElfW(Dyn)*>(info.dlpi_addr + dynamic->p_vaddr),
                          dynamic->p_memsz / sizeof(ElfW(Dyn)));
  const auto table = std::ranges::find(entries, ElfW(Sxword){DT_STRTAB}, &ElfW(Dyn)::d_tag);
  if (table == entries.end()) return false;
  // The loader has relocated the entry, unless the segment is read-only.
  const std::uintptr_t names =
      table->d_un.d_ptr + (table->d_un.d_ptr < info.dlpi_addr ? info.dlpi_addr : 0);
  return std::ranges::any_of(entries, [&](const ElfW(Dyn) & entry) {
    return entry.d_tag == DT_NEEDED &&
           std::string_view(reinterpret_cast<const char*>(names + entry.d_un.d_val))
               .starts_with(library);
  });
}

/// The driver may be in another directory.
std::string absolute_path_of(const dl_phdr_info& info) {
  const std::string_view name = info.dlpi_name;
  if (name.empty()) return executable_path();
  std::array<char, PATH_MAX> directory{};
  const bool is_relative = !name.starts_with('/') && name.find('/') != std::string_view::npos;
  return is_relative && ::getcwd(directory.data(), directory.size()) != nullptr
             ? std::string(directory.data()).append("/").append(name)
             : std::string(name);
}

Module describe(const dl_phdr_info& info) {
  Module module{.path = absolute_path_of(info), .bias = info.dlpi_addr, .begin = UINT64_MAX};
  for (const ElfW(Phdr) & segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    module.begin = std::min(module.begin, module.bias + segment.p_vaddr);
    module.end = std::max(module.end, module.bias + segment.p_vaddr + segment.p_memsz);
  }
  if (info.dlpi_tls_data != nullptr)
    module.storage_below = ::pthread_self() - reinterpret_cast<std::uintptr_t>(info.dlpi_tls_data);
  module.system =
      is_one_of(module.path, kCLibrary) || is_one_of(module.path, kOtherSystemLibraries);
  module.foreign = !module.system && !needs(info, "libstressmin.so");
  return module;
}

std::uint64_t count_loads() {
  std::uint64_t loads = 0;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* result) {
        *static_cast<std::uint64_t*>(result) = info->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

}  // namespace

LoadedModules::LoadedModules() : loads_(count_loads()) {
  refresh();
  known_at_start_ = modules_.size();
  may_order_unseen_ = std::ranges::any_of(modules_, [](const Module& module) {
    // These libraries pass nothing from one thread to another.
    constexpr auto kHarmless = std::to_array<std::string_view>(
        {"libgtest", "libgmock", "libCatch2", "libboost_unit_test_framework", "libfmt",
         "libunwind.", "librt.", "libdl.", "libutil.", "libresolv."});
    return module.foreign && std::ranges::none_of(kHarmless, [&](std::string_view name) {
             return file_name(module.path).starts_with(name);
           });
  });
  runtime_ = find_known(reinterpret_cast<std::uintptr_t>(&count_loads));
  for (std::uint32_t index = 0; index < modules_.size(); ++index) {
    if (is_one_of(modules_[index].path, kCLibrary)) c_library_.push_back(index);
  }
}

std::uint32_t LoadedModules::find(std::uintptr_t address) {
  if (find_known(address) == kNone && changed()) refresh();
  return find_known(address);
}

bool LoadedModules::in_c_library(std::uintptr_t address) const {
  return std::ranges::any_of(c_library_, [&](std::uint32_t index) {
    return address >= modules_[index].begin && address < modules_[index].end;
  });
}

bool LoadedModules::in_system_library(std::uintptr_t address) const {
  const std::uint32_t index = find_known(address);
  return index != kNone && modules_[index].system;
}

std::uint32_t LoadedModules::take_in(const Module& module) {
  refresh();
  const std::uint32_t index = find_known(module.begin);
  modules_[index] = module;
  return index;
}

void LoadedModules::adopt_new_as_system() {
  const std::size_t known = modules_.size();
  refresh();
  loads_ = count_loads();
  for (Module& module : std::span(modules_).subspan(known)) {
    module.system = true;
    module.foreign = false;
  }
}

bool LoadedModules::has_opened_foreign() const {
  return std::ranges::any_of(std::span(modules_).subspan(known_at_start_), &Module::foreign);
}

bool LoadedModules::changed() const { return count_loads() != loads_; }

void LoadedModules::refresh() {
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* context) {
        auto& self = *static_cast<LoadedModules*>(context);
        Module module = describe(*info);
        if (self.find_known(module.begin) == kNone) self.modules_.push_back(std::move(module));
        return 0;
      },
      this);
}

std::uint32_t LoadedModules::find_known(std::uintptr_t address) const {
  const auto found = std::ranges::find_if(modules_, [&](const Module& module) {
    return address >= module.begin && address < module.end;
  });
  return found == modules_.end() ? kNone : static_cast<std::uint32_t>(found - modules_.begin());
}

}  // namespace stressmin
