#include "harness/worker/snapshot.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "monitor/memory/address_space.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"

namespace stressmin {
namespace {

/// With more static data than this, a fork for each run is the cheaper way.
constexpr std::size_t kLargestSnapshot = 32 * kMebibyte;

/// Reads an entry of /proc/self/pagemap, as the kernel's admin guide defines it.
bool was_written(std::uint64_t entry) {
  const auto bit = [&](int number) { return (entry >> number & 1) != 0; };
  const bool swapped = bit(62);
  const bool from_file = bit(61);
  const bool exclusive = bit(56);
  return swapped || (exclusive && !from_file);
}

long count_faults() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

}  // namespace

Snapshot::Snapshot(const LoadedModules& modules) : modules_(modules) {
  const std::string maps = read_file("/proc/self/maps");
  for (std::size_t at = 0, end_of_line = 0; at < maps.size(); at = end_of_line + 1) {
    end_of_line = std::min(maps.find('\n', at), maps.size());
    const std::string_view line(&maps[at], end_of_line - at);
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    const char* rest = std::from_chars(line.begin(), line.end(), begin, 16).ptr;
    rest = std::from_chars(rest + 1, line.end(), end, 16).ptr;
    const bool is_private_data = std::string_view(rest, line.end()).starts_with(" rw-p");
    if (!is_private_data || line.ends_with("[stack]") ||
        (begin >= kZoneBegin && begin < kZoneEnd)) {
      continue;
    }
    add(begin, std::min(end, modules.runtime().begin / kPageSize * kPageSize));
    add(std::max(begin, round_up(modules.runtime().end, kPageSize)), end);
  }
}

bool Snapshot::restore() {
  if (size_ > kLargestSnapshot) return false;
  if (count_faults() != faults_) {
    if (modules_.changed()) return false;
    find_written_pages();
    faults_ = count_faults();
  }
  for (const Stretch& stretch : written_) copy_cached(stretch.at, stretch.copy, stretch.size);
  return true;
}

void Snapshot::add(std::uintptr_t begin, std::uintptr_t end) {
  if (begin >= end) return;
  size_ += end - begin;
  if (size_ > kLargestSnapshot) return;
  mappings_.push_back(
      {begin,
       {reinterpret_cast<const std::byte*>(begin), reinterpret_cast<const std::byte*>(end)}});
}

void Snapshot::find_written_pages() {
  const Descriptor pagemap(::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  std::vector<std::uint64_t> entries;
  written_.clear();
  for (const Mapping& mapping : mappings_) {
    entries.resize(mapping.copy.size() / kPageSize);
    const std::size_t size = entries.size() * sizeof entries[0];
    const auto position = static_cast<off_t>(mapping.begin / kPageSize * sizeof entries[0]);
    // Where the kernel does not say, as in some sandboxes, every page counts as written.
    const bool known =
        ::pread(pagemap.number(), entries.data(), size, position) == static_cast<ssize_t>(size);
    for (std::size_t page = 0; page < entries.size(); ++page) {
      if (known && !was_written(entries[page])) continue;
      const std::size_t offset = page * kPageSize;
      written_.push_back(
          {reinterpret_cast<std::byte*>(mapping.begin + offset), &mapping.copy[offset], kPageSize});
    }
  }
}

}  // namespace stressmin
