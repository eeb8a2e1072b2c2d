#include "monitor/kernel/files/times.hpp"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <cstdint>
#include <ctime>
#include <map>
#include <optional>
#include <utility>

#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/processes/table.hpp"
#include "monitor/kernel/time.hpp"

namespace stressmin::kernel {
namespace {

struct FileTimes {
  std::optional<timespec> accessed;
  std::optional<timespec> modified;
  std::optional<timespec> changed;
  std::optional<timespec> born;
  std::int64_t real_change = 0;  // in nanoseconds, when it was last looked at
};

constinit RunLocal<std::map<FileId, FileTimes>, AtCheckpoint::is_copied> file_times;

timespec present() { return as_timespec(*time_on(engine->current(), CLOCK_REALTIME)); }

FileTimes& times_of(FileId file) { return file_times->try_emplace(file).first->second; }

/// What another process has done to the file counts as done when this one first sees it.
FileTimes known_times(FileId file, const timespec& modified, const timespec& changed) {
  if (process_table->used > 1 && changed.tv_sec >= process_table->first_child_at) {
    const std::int64_t change = length_of(changed).count();
    const std::int64_t before = std::exchange(times_of(file).real_change, change);
    if (before != change && (before != 0 || !times_of(file).changed))
      modified.tv_sec >= process_table->first_child_at&& modified.tv_sec <= changed.tv_sec
          ? note_modified(file)
          : note_status_changed(file);
  }
  const auto found = file_times->find(file);
  return found == file_times->end() ? FileTimes() : found->second;
}

}  // namespace

void note_born(FileId file) { times_of(file) = {present(), present(), present(), present()}; }
void note_modified(FileId file) {
  note_possible_change();
  times_of(file).modified = times_of(file).changed = present();
}

void note_status_changed(FileId file) { times_of(file).changed = present(); }

void note_times_set(FileId file, const timespec* times) {
  FileTimes& known = times_of(file);
  known.changed = present();
  for (const auto& [index, time] : {std::pair(0, &known.accessed), {1, &known.modified}}) {
    if (times != nullptr && times[index].tv_nsec == UTIME_OMIT) continue;
    *time = times == nullptr || times[index].tv_nsec == UTIME_NOW ? known.changed : std::nullopt;
  }
}

void correct_times(struct stat& status) {
  const FileTimes known = known_times(FileId(status), status.st_mtim, status.st_ctim);
  status.st_atim = known.accessed.value_or(status.st_atim);
  status.st_mtim = known.modified.value_or(status.st_mtim);
  status.st_ctim = known.changed.value_or(status.st_ctim);
}

void correct_times(struct statx& status) {
  const FileTimes known =
      known_times({makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino},
                  {status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec},
                  {status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec});
  for (const auto& [time, field] : {std::pair(known.accessed, &status.stx_atime),
                                    {known.modified, &status.stx_mtime},
                                    {known.changed, &status.stx_ctime},
                                    {known.born, &status.stx_btime}}) {
    if (time) *field = {time->tv_sec, static_cast<std::uint32_t>(time->tv_nsec)};
  }
}

}  // namespace stressmin::kernel
