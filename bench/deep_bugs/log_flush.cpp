// A log collects records in one buffer while the other is written to disk. A sync returns at once
// if the active buffer is empty and no flush is under way, and it reads both facts without the
// lock. A rotation empties the active buffer before it announces the flush, so a sync in between
// returns although its record is not on disk. The bug needs two preemptions, and is a plain data
// race.

#include <array>
#include <condition_variable>
#include <mutex>

#include "suite.hpp"

namespace {

class Disk {
 public:
  void write(const int* records, int count) {
    const std::lock_guard lock(mutex_);
    for (int i = 0; i < count; ++i) records_.at(size_++) = records[i];
  }

  bool holds(int position, int record) {
    const std::lock_guard lock(mutex_);
    return position < size_ && records_[position] == record;
  }

 private:
  std::mutex mutex_;
  std::array<int, 512> records_;
  int size_ = 0;
};

template <bool Fixed>
class BufferedLog {
 public:
  explicit BufferedLog(Disk& disk) : disk_(disk) {}

  /// Returns the position of the record in the log.
  int append(int record) {
    std::unique_lock lock(mutex_);
    while (used_ == kCapacity) flush_or_wait(lock);
    buffers_[active_][used_++] = record;
    return appended_++;
  }

  /// Returns when all records that were appended before the call are on disk.
  void sync() {
    if (!Fixed && used_ == 0 && !flushing_) return;
    std::unique_lock lock(mutex_);
    for (const int goal = appended_; durable_ < goal;) flush_or_wait(lock);
  }

 private:
  static constexpr int kCapacity = 96;

  void flush_or_wait(std::unique_lock<std::mutex>& lock) {
    if (flushing_) {
      flushed_.wait(lock);
      return;
    }
    const int* records = buffers_[active_].data();
    const int count = used_;
    active_ = 1 - active_;
    used_ = 0;
    flushing_ = true;
    lock.unlock();
    disk_.write(records, count);
    lock.lock();
    durable_ += count;
    flushing_ = false;
    flushed_.notify_all();
  }

  Disk& disk_;
  std::mutex mutex_;
  std::condition_variable flushed_;
  std::array<std::array<int, kCapacity>, 2> buffers_;
  int active_ = 0;
  int used_ = 0;
  int appended_ = 0;
  int durable_ = 0;
  bool flushing_ = false;
};

template <bool Fixed>
void log_flush() {
  constexpr int kThreads = 4;
  constexpr int kRecords = 120;
  constexpr int kSyncOneIn = 200;
  Disk disk;
  BufferedLog<Fixed> log(disk);
  run_threads(kThreads, [&](int thread) {
    for (int i = 0; i < kRecords; ++i) {
      const int record = i * kThreads + thread;
      const int position = log.append(record);
      if (stressmin::pick(kSyncOneIn) != 0) continue;
      log.sync();
      STRESS_CHECK(disk.holds(position, record));
    }
  });
}

}  // namespace

DEEP_BUG(log_flush)
