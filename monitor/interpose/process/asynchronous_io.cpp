// POSIX asynchronous input and output, for which glibc would start threads inside itself. Here each
// request has a thread of the run. Requests on one descriptor take place in their order.

#include <aio.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <functional>
#include <list>

#include "monitor/interpose/real.hpp"
#include "monitor/kernel/signals/delivery.hpp"
#include "monitor/kernel/signals/timers.hpp"
#include "monitor/kernel/time.hpp"
#include "monitor/kernel/waiting.hpp"

namespace stressmin {
namespace {

struct IoRequest {
  aiocb* block;
  long number;  // of the system call
};

constinit RunLocal<std::list<IoRequest>> io_requests;

kernel::Object requests_object() { return kernel::Object("asynchronous requests"); }

long await_requests(Instant deadline, const std::function<bool()>& is_over) {
  kernel::SystemCall call{*this_thread, SYS_futex, {}, Caller::here(), true};
  kernel::Wait wait{EventKind::poll, requests_object(), deadline, false};
  const long result = kernel::retry(
      call, wait, [&]() -> long { return is_over() ? 0 : -EAGAIN; },
      [&] { return kernel::Readiness{is_over}; });
  wait.object.acquire(*this_thread);
  return result;
}

void* serve_request(void* argument) {
  const IoRequest request = *static_cast<IoRequest*>(argument);
  aiocb& block = *request.block;
  const auto first_in_line = [descriptor = block.aio_fildes] {
    return std::find_if(io_requests->begin(), io_requests->end(), [&](const IoRequest& each) {
      return each.block->aio_fildes == descriptor;
    });
  };
  await_requests(kNever, [&] { return &*first_in_line() == argument; });
  void* buffer = const_cast<void*>(block.aio_buf);
  long result =
      model(request.number, false, block.aio_fildes, buffer, block.aio_nbytes, block.aio_offset);
  if (result == -ESPIPE)
    result = model(request.number == SYS_pread64 ? SYS_read : SYS_write, false, block.aio_fildes,
                   buffer, block.aio_nbytes);
  const sigevent event = block.aio_sigevent;
  io_requests->erase(first_in_line());
  block.__return_value = std::max(result, -1L);
  block.__error_code = static_cast<int>(std::max(-result, 0L));
  requests_object().release(*this_thread);
  kernel::wake_ready_waiters();
  kernel::notify_by(*this_thread, event, kernel::own_signal(0, SI_ASYNCIO));
  return nullptr;
}

int submit(aiocb* block, long number, Caller caller) {
  block->__error_code = EINPROGRESS;
  kernel::start_helper(*this_thread, serve_request,
                       &io_requests->emplace_back(IoRequest{block, number}), "aio", caller);
  return 0;
}

}  // namespace

STRESSMIN_EXPORT int aio_read(aiocb* block) noexcept {
  return this_thread == nullptr ? REAL(aio_read)(block)
                                : submit(block, SYS_pread64, Caller::here());
}

STRESSMIN_EXPORT int aio_write(aiocb* block) noexcept {
  return this_thread == nullptr ? REAL(aio_write)(block)
                                : submit(block, SYS_pwrite64, Caller::here());
}

STRESSMIN_EXPORT int aio_fsync(int operation, aiocb* block) noexcept {
  return this_thread == nullptr ? REAL(aio_fsync)(operation, block)
                                : submit(block, SYS_fsync, Caller::here());
}

STRESSMIN_EXPORT int aio_error(const aiocb* block) noexcept {
  if (this_thread != nullptr)
    await_requests(Instant(), [block] { return block->__error_code != EINPROGRESS; });
  return REAL(aio_error)(block);
}

STRESSMIN_EXPORT int aio_suspend(const aiocb* const blocks[], int count, const timespec* timeout) {
  if (this_thread == nullptr) return REAL(aio_suspend)(blocks, count, timeout);
  const Instant deadline =
      timeout == nullptr ? kNever : kernel::deadline_after(*timeout).value_or(Instant());
  return static_cast<int>(with_errno_of(await_requests(deadline, [=] {
    return std::any_of(blocks, blocks + count, [](const aiocb* block) {
      return block != nullptr && block->__error_code != EINPROGRESS;
    });
  })));
}

/// A request has its thread from the start, so none can be taken back.
STRESSMIN_EXPORT int aio_cancel(int descriptor, aiocb* block) noexcept {
  if (this_thread == nullptr) return REAL(aio_cancel)(descriptor, block);
  const bool is_pending =
      std::any_of(io_requests->begin(), io_requests->end(), [&](const IoRequest& each) {
        return block == nullptr ? each.block->aio_fildes == descriptor : each.block == block;
      });
  return is_pending ? AIO_NOTCANCELED : AIO_ALLDONE;
}

}  // namespace stressmin
