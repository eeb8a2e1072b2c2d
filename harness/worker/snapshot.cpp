#include "harness/worker/snapshot.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "monitor/engine/memory/write_hints.hpp"
#include "monitor/kernel/mappings.hpp"
#include "monitor/kernel/system_call.hpp"
#include "os/files.hpp"

namespace stressmin {
namespace {

using kernel::native;

/// To copy so little each time costs no more than to copy the whole pages that it lies in.
constexpr std::size_t kLargestSmallRange = 2 * kPageSize;

/// With more than this to copy each time, a fork for each run is the cheaper way.
constexpr std::size_t kMostUntracked = 4 * kMebibyte;

/// So many hot pages are copied back without a look at whether they have changed.
constexpr std::size_t kFewHotPages = 32;

/// To search more than this for written pages takes longer than a small run.
constexpr std::size_t kLargestWithoutHints = kMebibyte / 2;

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
  snapshot->ask_for_hints();
  if (untracked <= kMostUntracked) return snapshot;
  write_hints = {};
  return nullptr;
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
  tracked_.push_back({range, std::move(is_filled), std::vector<std::uint32_t>(entries_.size()),
                      std::vector<bool>(entries_.size())});
  return true;
}

bool Snapshot::has_hole_at(std::uintptr_t address) const {
  return std::ranges::any_of(tracked_, [&](const Tracked& each) {
    return each.range.contains(address) && !each.is_filled[(address - each.range.low) / kPageSize];
  });
}

void Snapshot::ask_for_hints() {
  write_hints = {};
  const auto largest =
      std::ranges::max_element(tracked_, {}, [](const Tracked& each) { return each.range.size(); });
  if (largest == tracked_.end() || largest->range.size() <= kLargestWithoutHints) return;
  hinted_ = &*largest;
  hints_.resize(largest->is_hot.size());
  write_hints = {largest->range.low, largest->range.size(), hints_.data()};
}

void Snapshot::restore() {
  ++restorations_;
  const long faults = count_faults() - faults_;
  if (faults != 0 && !follow_hints(faults)) find_written_pages();
  const bool has_cooled = restore_or_cool_hot_pages();
  for (const Copy& copy : untracked_) copy.put_back();
  if (faults != 0 || has_cooled) faults_ = count_faults();
}

/// Returns whether the hinted pages account for all the faults. Each of them is made to have had
/// exactly one, so no other page can hide behind a wrong hint.
bool Snapshot::follow_hints(long faults) {
  if (hinted_ == nullptr) return false;
  std::vector<std::size_t> pages;
  for (std::uint8_t* hint = hints_.data();;) {
    hint = static_cast<std::uint8_t*>(
        std::memchr(hint, 1, static_cast<std::size_t>(hints_.data() + hints_.size() - hint)));
    if (hint == nullptr) break;
    *hint = 0;
    const auto page = static_cast<std::size_t>(hint - hints_.data());
    if (!hinted_->is_hot[page]) pages.push_back(page);
  }
  if (std::cmp_less(pages.size(), faults)) return false;
  for (const std::size_t page : pages) {
    auto* byte = reinterpret_cast<volatile char*>(hinted_->range.low + page * kPageSize);
    *byte = char{*byte};
  }
  if (!std::cmp_equal(count_faults() - faults_, pages.size())) return false;
  for (const std::size_t page : pages) note_written(*hinted_, page);
  return true;
}

void Snapshot::find_written_pages() {
  const Descriptor pagemap = open_pagemap();
  for (Tracked& tracked : tracked_) {
    const bool is_known = read_pagemap(pagemap, tracked.range, entries_);
    for (std::size_t page = 0; page < entries_.size(); ++page) {
      if ((!is_known || is_private(entries_[page])) && !tracked.is_hot[page])
        note_written(tracked, page);
    }
  }
}

void Snapshot::note_written(Tracked& tracked, std::size_t page) {
  const std::uintptr_t low = tracked.range.low + page * kPageSize;
  give_back(reinterpret_cast<std::byte*>(low));
  const std::uint32_t since =
      restorations_ - std::exchange(tracked.written_at[page], restorations_);
  if (since > kRestorationsWorthAFault && hot_.size() >= kFewHotPages) return;
  hot_.push_back({Copy({low, low + kPageSize}), &tracked, page});
  tracked.is_hot[page] = true;
  hot_.back().copy.put_back();  // so that it has had its fault
}

/// Returns whether any has cooled down.
bool Snapshot::restore_or_cool_hot_pages() {
  if (hot_.size() <= kFewHotPages) {
    for (const HotPage& page : hot_) page.copy.put_back();
    return false;
  }
  return std::erase_if(hot_, [&](const HotPage& page) {
           std::uint32_t& written_at = page.owner->written_at[page.number];
           if (std::memcmp(page.copy.at, page.copy.bytes.data(), kPageSize) != 0) {
             page.copy.put_back();
             written_at = restorations_;
           }
           if (restorations_ - written_at <= kRestorationsWorthAFault) return false;
           give_back(page.copy.at);
           page.owner->is_hot[page.number] = false;
           return true;
         }) > 0;
}

}  // namespace stressmin
