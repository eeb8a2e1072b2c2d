#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace stressmin {

/// Returns the numbers of this process's descriptors, apart from the standard streams.
std::vector<int> open_descriptors();

/// A descriptor of a file or a directory that has a name. It keeps leading to the same file when
/// another is mounted in its place, until it is opened again.
struct OpenFile {
  /// Makes the descriptor one of the file that has the name now, at the position that it had.
  /// Returns false if there is no such file.
  [[nodiscard]] bool reopen() const;

  int descriptor;
  std::string path;
  int flags;
  off_t position;
};

/// Lists those among `open_descriptors`.
std::vector<OpenFile> open_files();

/// The same for a shared mapping through which a file can be written.
struct MappedFile {
  [[nodiscard]] bool reopen() const;

  std::uintptr_t begin;
  std::uintptr_t end;
  std::string path;
  off_t position;
};

std::vector<MappedFile> mapped_files();

}  // namespace stressmin
