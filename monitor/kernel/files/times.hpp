#pragma once

#include <sys/stat.h>
#include <ctime>

// The times of files, which agree with the virtual clock.

namespace stressmin::kernel {

struct FileId {
  FileId() = default;
  FileId(dev_t on_device, ino_t number) : device(on_device), inode(number) {}
  explicit FileId(const struct stat& status) : FileId(status.st_dev, status.st_ino) {}
  auto operator<=>(const FileId&) const = default;

  dev_t device = 0;
  ino_t inode = 0;
};

/// These note what has just happened to a file. Its times on the disk stay the real ones.
void note_born(FileId file);
void note_modified(FileId file);
void note_status_changed(FileId file);

/// `times` is as for utimensat.
void note_times_set(FileId file, const timespec* times);

/// Replaces the times of a file that the run has changed with virtual ones.
void correct_times(struct stat& status);
void correct_times(struct statx& status);

}  // namespace stressmin::kernel
