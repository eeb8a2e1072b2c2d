#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "monitor/engine/memory/address_space.hpp"
#include "os/descriptor.hpp"
#include "trace/symbols/loaded_modules.hpp"

namespace stressmin {

/// The memory of a worker at one moment, so that each of its later runs starts from the same.
///
/// That is the globals of the program and of every library, libc included, and whatever else the
/// caller lists. Only the pages that runs write are put back. To find those, the memory is copied
/// to a file and becomes a private mapping of that. The first write to a page then faults, whoever
/// makes it, and the kernel says which pages are no longer the file's. It is asked only when the
/// count of faults has moved.
///
/// A page that has been written is given back to the file. If that happens twice in a short time,
/// the page becomes *hot*: it is copied back after each run, which is far cheaper than a fault. It
/// cools down again when runs have stopped changing it.
class Snapshot {
 public:
  /// Returns null if the system cannot track the writes, and there is too much to copy it all. An
  /// `earlier` one is of no use afterwards.
  static std::unique_ptr<Snapshot> take(const LoadedModules& modules,
                                        std::span<const AddressRange> others,
                                        const Snapshot* earlier);

  void restore();

 private:
  /// To copy a page back so often takes as long as to give it to the file and fault on it again.
  static constexpr std::uint32_t kRestorationsWorthAFault = 128;

  /// Some memory, and what it is to hold.
  struct Copy {
    explicit Copy(AddressRange range);
    void put_back() const { copy_cached(at, bytes.data(), bytes.size()); }

    std::byte* at;
    std::vector<std::byte> bytes;
  };

  struct Tracked {
    AddressRange range;
    std::vector<bool> is_filled;  // These two go by page. The file has holes for the others.
    std::vector<std::uint32_t> written_at;  // the last restoration that has found it changed
    std::vector<bool> is_hot;
  };

  struct HotPage {
    Copy copy;
    Tracked* owner;
    std::size_t number;
  };

  struct Source;

  static std::vector<Source> writable_mappings(const LoadedModules& modules);
  bool track(const Source& source, const Descriptor& pagemap, const Descriptor& file, off_t offset,
             const Snapshot* earlier);
  [[nodiscard]] bool has_hole_at(std::uintptr_t address) const;
  void ask_for_hints();
  bool follow_hints(long faults);
  void find_written_pages();
  void note_written(Tracked& tracked, std::size_t page);
  bool restore_or_cool_hot_pages();

  std::vector<Copy> untracked_;
  std::vector<Tracked> tracked_;
  std::vector<HotPage> hot_;
  Tracked* hinted_ = nullptr;
  std::vector<std::uint8_t> hints_;     // by page of that
  std::vector<std::uint64_t> entries_;  // of the page map
  long faults_ = -1;
  std::uint32_t restorations_ = kRestorationsWorthAFault;
};

}  // namespace stressmin
