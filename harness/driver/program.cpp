#include "harness/driver/program.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "harness/driver/launch.hpp"
#include "os/error.hpp"
#include "os/files.hpp"
#include "trace/hash.hpp"
#include "trace/symbols/elf_file.hpp"

namespace stressmin {
namespace {

namespace fs = std::filesystem;

constexpr const char* kShell = "/bin/sh";

fs::path locate(const std::string& name) {
  std::error_code ignored;
  if (name.find('/') != std::string::npos || fs::is_regular_file(name, ignored)) return name;
  const char* search_path = std::getenv("PATH");
  std::istringstream directories(search_path == nullptr ? "" : search_path);
  for (std::string directory; std::getline(directories, directory, ':');) {
    if (fs::is_regular_file(fs::path(directory) / name, ignored)) return fs::path(directory) / name;
  }
  return name;
}

bool has_sanitizer_runtime(ElfFile& file) {
  const auto is_runtime = [](std::string_view library) {
    return library.starts_with("libasan") || library.starts_with("libtsan") ||
           library.starts_with("liblsan") || library.starts_with("libhwasan") ||
           library.starts_with("libclang_rt.asan") || library.starts_with("libclang_rt.tsan");
  };
  const auto is_entry = [](std::string_view symbol) {
    return symbol == "__asan_init" || symbol == "__tsan_init" || symbol == "__msan_init" ||
           symbol == "__lsan_init" || symbol == "__hwasan_init";
  };
  return std::ranges::any_of(file.needed_libraries(), is_runtime) ||
         std::ranges::any_of(file.symbols(), is_entry, &ElfFile::Symbol::name);
}

void check_controllable(const std::string& name, ElfFile& file) {
  if (!file.valid()) {
    throw Error(name + " is neither an ELF executable nor a script that begins with #!");
  }
  if (!file.is_64_bit())
    throw Error(name + " is a 32-bit program; stressmin runs only x86-64 ones");
  if (!file.is_x86_64()) throw Error(name + " is not an x86-64 program; stressmin runs only those");
  if (!file.is_dynamically_linked()) {
    throw Error(name +
                " is statically linked, or is a library, so stressmin cannot take over its "
                "threads; link a program without -static");
  }
  if (has_sanitizer_runtime(file)) {
    throw Error(name +
                " is linked with a sanitizer's runtime, which cannot share a process with "
                "stressmin; build it with stressmin-c++ and without -fsanitize");
  }
}

/// The loader preloads nothing into a program that gains privileges.
void check_preloadable(const std::string& name, const fs::path& path, const ElfFile& file) {
  const fs::perms mode = fs::status(path).permissions();
  if ((mode & (fs::perms::set_uid | fs::perms::set_gid)) != fs::perms::none ||
      ::getxattr(path.c_str(), "security.capability", nullptr, 0) > 0) {
    throw Error(name +
                " is setuid or setgid, or has capabilities, so stressmin cannot be loaded into it; "
                "test a plain copy of it");
  }
  if (!file.section(".dynsym").bytes.empty() && !file.imports("__libc_start_main")) {
    throw Error(name + " does not start through glibc, so stressmin cannot take over its threads");
  }
  if (::access(runtime_path().c_str(), R_OK) != 0)
    throw_system_error("cannot preload " + runtime_path());
}

}  // namespace

Program find_program(const std::string& name, std::vector<std::string> arguments, Watch watch) {
  const fs::path path = locate(name);
  if (::access(path.c_str(), X_OK) != 0) throw_system_error("cannot run " + name);
  const bool is_script = fs::is_regular_file(path) && read_file(path, 2) == "#!";
  ElfFile file(is_script ? kShell : path.c_str());
  check_controllable(name, file);
  const bool needs_preload = std::ranges::none_of(
      file.needed_libraries(),
      [](std::string_view library) { return library.starts_with("libstressmin.so"); });
  if (needs_preload && !is_script) check_preloadable(name, path, file);
  return {.path = fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename(),
          .arguments = std::move(arguments),
          .directory = fs::current_path(),
          .build_id = is_script ? std::to_string(hash_text(read_file(path))) : file.build_id(),
          .watch = std::move(watch),
          .needs_preload = needs_preload,
          .is_script = is_script};
}

std::vector<std::string> command_of(const Program& program) {
  std::vector<std::string> command = program.arguments;
  command.insert(command.begin(), program.path);
  // Only a child can turn into another program and stay under control, and the `exit` keeps the
  // shell from taking the script's place. Its interpreter then needs no runtime either.
  if (program.is_script) command.insert(command.begin(), {kShell, "-c", R"("$0" "$@"; exit)"});
  return command;
}

}  // namespace stressmin
