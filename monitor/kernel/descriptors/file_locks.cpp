// flock, and the locks of fcntl.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <cerrno>
#include <functional>

#include "monitor/kernel/descriptors/table.hpp"
#include "monitor/kernel/handlers.hpp"
#include "monitor/kernel/processes/table.hpp"
#include "monitor/kernel/waiting.hpp"

namespace stressmin::kernel {
namespace {

/// Returns whether the lock that stands in the way can be one of this run's.
bool may_be_held_by_run(const Description& file) {
  bool is_held = process_table->used > 1;
  for_each_description([&](const Description& other) {
    is_held |= other.holds_lock && other.file == file.file && &other != &file;
  });
  return is_held;
}

/// `change` makes the call without blocking.
long change_lock(SystemCall& call, bool unlocks, bool blocks,
                 const std::function<long(int descriptor)>& change) {
  Wait wait{unlocks ? EventKind::file_unlock : EventKind::file_lock, object_of(call.get<int>(0)),
            blocks ? kNever : Instant()};
  SharedDescription file;
  const auto attempt = [&]() -> long {
    if (file == nullptr) file = describe(call.get<int>(0));
    if (file == nullptr) return -EBADF;
    if (unlocks) file->object.release(call.self);
    long result = change(file->number);
    if (result == -EACCES) result = -EAGAIN;
    // A run beside this one holds it. To wait for that here leaves no mark on the schedule.
    if (result == -EAGAIN && blocks && !may_be_held_by_run(*file)) result = pass_on(call);
    if (result != 0) return result;
    file->object.acquire(call.self);
    file->holds_lock = !unlocks || (call.number != SYS_flock && file->holds_lock);
    return 0;
  };
  // The kernel cannot be asked whether a lock is free, so a waiter takes it as it is woken.
  return retry(call, wait, attempt, [&] {
    return Readiness{.is_ready =
                         [file, change] {
                           const bool is_taken = change(file->number) == 0;
                           file->holds_lock |= is_taken;
                           return is_taken || !may_be_held_by_run(*file);
                         },
                     .uses = {file.get()}};
  });
}

}  // namespace

long sys_flock(SystemCall& call) {
  const auto operation = call.get<int>(1);
  return change_lock(
      call, (operation & LOCK_UN) != 0, (operation & LOCK_NB) == 0,
      [operation](int descriptor) { return native(SYS_flock, descriptor, operation | LOCK_NB); });
}

long lock_record(SystemCall& call) {
  const auto command = call.get<int>(1);
  if (call.arguments[2] == 0) return -EFAULT;
  const struct flock record = *call.get<struct flock*>(2);
  const int at_once = command == F_SETLK || command == F_SETLKW ? F_SETLK : F_OFD_SETLK;
  return change_lock(call, record.l_type == F_UNLCK, command != at_once, [=](int descriptor) {
    return native(SYS_fcntl, descriptor, at_once, &record);
  });
}

}  // namespace stressmin::kernel
