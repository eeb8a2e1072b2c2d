#include "monitor/kernel/files/machine.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "monitor/kernel/system_call.hpp"

namespace stressmin::kernel {
namespace {

/// Each core is like the real first one, apart from its numbers.
std::string describe_processors() {
  const Unobserved unobserved;
  std::vector<std::string> lines;
  std::ifstream real("/proc/cpuinfo");
  for (std::string line; std::getline(real, line) && !line.empty();) lines.push_back(line);
  std::string text;
  for (int core = 0; core < kCores; ++core) {
    for (const std::string& line : lines) {
      const std::string key = line.substr(0, line.find('\t'));
      const bool is_own = key == "processor" || key == "core id" || key.ends_with("apicid");
      const bool is_count = key == "siblings" || key == "cpu cores";
      text += (is_own || is_count
                   ? line.substr(0, line.find(':')) + ": " + std::to_string(is_own ? core : kCores)
                   : line) +
              '\n';
    }
    text += '\n';
  }
  return text;
}

std::optional<std::string> content_of(const std::string& path) {
  if (path == "/proc/cpuinfo") return describe_processors();
  const std::string cpus = "/sys/devices/system/cpu/";
  if (!path.starts_with(cpus)) return std::nullopt;
  const std::string name = path.substr(cpus.size());
  if (name == "online" || name == "possible" || name == "present")
    return "0-" + std::to_string(kCores - 1) + '\n';
  for (int core = 0; core < kCores; ++core) {
    const std::string topology = "cpu" + std::to_string(core) + "/topology/";
    if (name == topology + "physical_package_id") return "0\n";
    if (name == topology + "core_id" || name == topology + "thread_siblings_list")
      return std::to_string(core) + '\n';
  }
  return std::nullopt;
}

}  // namespace

std::optional<long> open_machine_file(const std::string& path, int flags) {
  std::optional<std::string> content =
      (flags & O_ACCMODE) == O_RDONLY ? content_of(path) : std::nullopt;
  // LLVM's OpenMP registers itself under the process id, which runs in parallel have in common.
  constexpr std::size_t kSizeOfRegistration = 1024;
  if (path.starts_with("/dev/shm/__KMP_REGISTERED_LIB_"))
    content.emplace(kSizeOfRegistration, '\0');
  if (!content) return std::nullopt;
  const long file = native(SYS_memfd_create, "machine", (flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0);
  native(SYS_pwrite64, file, content->data(), content->size(), 0);
  return file;
}

}  // namespace stressmin::kernel
