#include "harness/worker/snapshot.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "kernel/mappings.hpp"
#include "kernel/system_call.hpp"
#include "os/files.hpp"

namespace stressmin {
namespace {

using kernel::native;

/// To copy so little each time costs no more than to copy the whole pages that it lies in.
constexpr std::size_t kLargestSmallRange = 2 * kPageSize;

/// With more than this to copy each time, a fork for each run is the cheaper way.
constexpr std::size_t kMostUntracked = 4 * kMebibyte;

/// A page costs about as much when it gets hot as in so many restorations after that.
constexpr std::uint32_t kRestorationsPerLook = 32;
constexpr std::size_t kFewHotPages = 64;

constexpr int kPopulateForReading = 22;  // from Linux 5.14 on; an older one just refuses

/// Returns whether the page is in memory or in swap, and is not a file's. The kernel's admin guide
/// defines the entries of /proc/self/pagemap.
bool is_private(std::uint64_t entry) { return entry >> 62 != 0 && (entry >> 61 & 1) == 0; }

Descriptor open_pagemap() { return Descriptor(::open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)); }

bool read_pagemap(const Descriptor& pagemap, AddressRange range,
                  std::vector<std::uint64_t>& entries) {
  entries.resize(range.size() / kPageSize);
  const std::size_t size = std::span(entries).size_bytes();
  const auto position = static_cast<off_t>(range.low / kPageSize * sizeof entries[0]);
  return ::pread(pagemap.number(), entries.data(), size, position) == static_cast<ssize_t>(size);
}

long count_faults() {
  rusage usage{};
  native(SYS_getrusage, RUSAGE_THREAD, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

/// Unlike write_all, this changes nothing in libc's memory, not even errno.
bool write_at(const Descriptor& file, AddressRange range, off_t offset) {
  while (range.low < range.high) {
    const long written = native(SYS_pwrite64, file.number(), range.low, range.size(), offset);
    if (written <= 0) return false;
    range.low += static_cast<std::size_t>(written);
    offset += written;
  }
  return true;
}

/// A file that grows past `ulimit -f` would end the process.
Descriptor make_file(std::size_t size) {
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  Descriptor file(size <= limit.rlim_cur ? ::memfd_create("snapshot", MFD_CLOEXEC) : -1);
  return ::ftruncate(file.number(), static_cast<off_t>(size)) == 0 ? std::move(file) : Descriptor();
}

/// Makes the page the file's again. It is mapped at once, so that to read it is no fault.
void give_back(std::byte* page) {
  native(SYS_madvise, page, kPageSize, MADV_DONTNEED);
  static_cast<void>(*static_cast<volatile std::byte*>(page));
}

}  // namespace

struct Snapshot::Source {
  AddressRange range;
  bool is_anonymous;  // so a page that is not private holds zeroes
};

Snapshot::Copy::Copy(AddressRange range)
    : at(reinterpret_cast<std::byte*>(range.low)), bytes(at, at + range.size()) {}

std::vector<Snapshot::Source> Snapshot::writable_mappings(const LoadedModules& modules) {
  std::vector<Source> sources;
  const std::string maps = read_file("/proc/self/maps");
  for (std::size_t at = 0, end_of_line = 0; at < maps.size(); at = end_of_line + 1) {
    end_of_line = std::min(maps.find('\n', at), maps.size());
    const std::string_view line(&maps[at], end_of_line - at);
    AddressRange range;
    const char* rest = std::from_chars(line.begin(), line.end(), range.low, 16).ptr;
    rest = std::from_chars(rest + 1, line.end(), range.high, 16).ptr;
    if (std::string_view(rest, line.end()).starts_with(" rw-p") && !line.ends_with("[stack]"))
      sources.push_back({range, line.find('/') == std::string_view::npos});
  }
  // The runtime's globals are left out. Its zeroed ones may share a mapping with another module's.
  const AddressRange runtime{modules.runtime().begin / kPageSize * kPageSize,
                             round_up(modules.runtime().end, kPageSize)};
  std::vector<Source> parts;
  for (const auto& [range, is_anonymous] : sources) {
    for (const AddressRange part : {AddressRange{range.low, std::min(range.high, runtime.low)},
                                    AddressRange{std::max(range.low, runtime.high), range.high}}) {
      if (part.low < part.high) parts.push_back({part, is_anonymous});
    }
  }
  return parts;
}

std::unique_ptr<Snapshot> Snapshot::take(const LoadedModules& modules,
                                         std::span<const AddressRange> others,
                                         const Snapshot* earlier) {
  auto snapshot = std::make_unique<Snapshot>();
  const std::vector<Source> mappings = writable_mappings(modules);
  std::vector<Source> sources;
  std::ranges::copy_if(mappings, std::back_inserter(sources), [](const Source& source) {
    return !AddressRange{kZoneBegin, kZoneEnd}.contains(source.range.low);
  });
  for (const AddressRange range : others) {
    if (range.size() <= kLargestSmallRange || range.low >= kZoneEnd) {
      snapshot->untracked_.emplace_back(range);
      continue;
    }
    for (const auto& [mapped, is_anonymous] : mappings) {
      const AddressRange part{std::max(mapped.low, range.low / kPageSize * kPageSize),
                              std::min(mapped.high, round_up(range.high, kPageSize))};
      if (part.low < part.high) sources.push_back({part, is_anonymous});
    }
  }

  std::size_t size = 0;
  for (const Source& source : sources) size += source.range.size();
  const Descriptor pagemap = open_pagemap();
  const Descriptor file = make_file(size);
  std::vector<AddressRange> remapped;
  std::size_t untracked = 0;
  off_t offset = 0;
  for (const Source& source : sources) {
    if (snapshot->track(source, pagemap, file, offset, earlier)) {
      remapped.push_back(source.range);
    } else if (untracked += source.range.size(); untracked <= kMostUntracked) {
      snapshot->untracked_.emplace_back(source.range);
    }
    offset += static_cast<off_t>(source.range.size());
  }
  kernel::note_remapped(std::move(remapped));
  return untracked <= kMostUntracked ? std::move(snapshot) : nullptr;
}

bool Snapshot::track(const Source& source, const Descriptor& pagemap, const Descriptor& file,
                     off_t offset, const Snapshot* earlier) {
  const AddressRange range = source.range;
  if (!file || !read_pagemap(pagemap, range, entries_)) return false;
  std::vector<AddressRange> filled;
  std::vector<bool> is_filled(entries_.size());
  for (std::size_t page = 0; page < entries_.size(); ++page) {
    const std::uintptr_t low = range.low + page * kPageSize;
    if (!is_private(entries_[page]) &&
        (source.is_anonymous || (earlier != nullptr && earlier->has_hole_at(low))))
      continue;
    is_filled[page] = true;
    if (filled.empty() || filled.back().high != low) filled.push_back({low, low});
    filled.back().high += kPageSize;
  }
  for (const AddressRange part : filled) {
    if (!write_at(file, part, offset + static_cast<off_t>(part.low - range.low))) return false;
  }
  if (native(SYS_mmap, range.low, range.size(), PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, file.number(), offset) < 0)
    return false;
  for (const AddressRange part : filled)
    native(SYS_madvise, part.low, part.size(), kPopulateForReading);
  tracked_.push_back({range, std::move(is_filled), std::vector<bool>(entries_.size())});
  return true;
}

bool Snapshot::has_hole_at(std::uintptr_t address) const {
  return std::ranges::any_of(tracked_, [&](const Tracked& each) {
    return each.range.contains(address) && !each.is_filled[(address - each.range.low) / kPageSize];
  });
}

void Snapshot::restore() {
  bool has_faulted = count_faults() != faults_;
  if (has_faulted) find_written_pages();
  if (++restorations_ % kRestorationsPerLook == 0 && hot_.size() > kFewHotPages) {
    cool_unchanged_pages();
    has_faulted = true;
  }
  for (const Copy& copy : hot_) copy.put_back();
  for (const Copy& copy : untracked_) copy.put_back();
  if (has_faulted) faults_ = count_faults();
}

void Snapshot::find_written_pages() {
  const Descriptor pagemap = open_pagemap();
  for (Tracked& tracked : tracked_) {
    const bool is_known = read_pagemap(pagemap, tracked.range, entries_);
    for (std::size_t page = 0; page < entries_.size(); ++page) {
      if ((is_known && !is_private(entries_[page])) || tracked.is_hot[page]) continue;
      const std::uintptr_t low = tracked.range.low + page * kPageSize;
      give_back(reinterpret_cast<std::byte*>(low));
      hot_.emplace_back(AddressRange{low, low + kPageSize});
      tracked.is_hot[page] = true;
    }
  }
}

void Snapshot::cool_unchanged_pages() {
  std::erase_if(hot_, [&](Copy& copy) {
    const auto address = reinterpret_cast<std::uintptr_t>(copy.at);

    const bool is_unchanged = std::memcmp(copy.at, copy.bytes.data(), kPageSize) == 0;
    if (!std::exchange(copy.was_unchanged, is_unchanged) || !is_unchanged) return false;
    give_back(copy.at);
    Tracked& tracked = *std::ranges::find_if(
        tracked_, [&](const Tracked& each) { return each.range.contains(address); });
    tracked.is_hot[(address - tracked.range.low) / kPageSize] = false;
    return true;
  });
}

}  // namespace stressmin
