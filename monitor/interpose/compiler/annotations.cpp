// What compilers and libraries call when they believe that ThreadSanitizer is there. None of it is
// an event. Some of it tells the race detector of an ordering, and the rest only has to exist.

#include <cstdlib>
#include "monitor/interpose/real.hpp"

namespace stressmin {
namespace {

void imply(EventKind kind, const void* object) {
  if (this_thread != nullptr) engine->analysis().note_annotated(*this_thread, kind, object);
}

void stop_checking() {
  if (this_thread != nullptr) this_thread->scopes.enter(Scope::unchecked);
}

void resume_checking() {
  if (this_thread != nullptr) this_thread->scopes.leave(Scope::unchecked);
}

void declare_benign(const void* address, std::size_t size) {
  AnalysisListener* listener = this_thread == nullptr ? nullptr : engine->analysis().listener();
  if (listener != nullptr)
    listener->on_benign_memory(reinterpret_cast<std::uintptr_t>(address), size);
}

// From <sanitizer/tsan_interface.h>.
constexpr unsigned kReadLock = 1U << 3;
constexpr unsigned kTryLockFailed = 1U << 5;

[[gnu::tls_model("initial-exec")]] thread_local constinit void* this_fiber = nullptr;

using File = const char*;
using Line = int;

}  // namespace

// Each object with hooks calls this from a constructor, which in a library comes before any run.
STRESSMIN_EXPORT void __tsan_init() {
  has_hooked_library = true;
  if (engine != nullptr) engine->status().raise(Notice::has_hooks);
}

// Fibers of the test's own run within one thread, which orders them all.
STRESSMIN_EXPORT void* __tsan_get_current_fiber() {
  return this_fiber == nullptr ? &this_fiber : this_fiber;
}
STRESSMIN_EXPORT void* __tsan_create_fiber() { return std::malloc(1); }
STRESSMIN_EXPORT void __tsan_destroy_fiber(void* fiber) { std::free(fiber); }

STRESSMIN_EXPORT void __tsan_switch_to_fiber(void* fiber) {
  this_fiber = fiber;
  if (this_thread != nullptr) engine->state().switches_stacks = true;
}

STRESSMIN_EXPORT void __tsan_acquire(const void* object) { imply(EventKind::acquire, object); }
STRESSMIN_EXPORT void __tsan_release(const void* object) { imply(EventKind::release, object); }

STRESSMIN_EXPORT void __tsan_mutex_pre_lock() { stop_checking(); }

STRESSMIN_EXPORT void __tsan_mutex_post_lock(const void* mutex, unsigned flags) {
  resume_checking();
  if ((flags & kTryLockFailed) != 0) return;
  imply((flags & kReadLock) != 0 ? EventKind::lock_shared : EventKind::lock, mutex);
}

STRESSMIN_EXPORT int __tsan_mutex_pre_unlock(const void* mutex) {
  imply(EventKind::unlock, mutex);
  stop_checking();
  return 0;
}

STRESSMIN_EXPORT void __tsan_mutex_post_unlock() { resume_checking(); }

STRESSMIN_EXPORT void AnnotateRWLockAcquired(File /*file*/, Line /*line*/, const void* lock,
                                             long writes) {
  imply(writes != 0 ? EventKind::lock : EventKind::lock_shared, lock);
}

STRESSMIN_EXPORT void AnnotateRWLockReleased(File /*file*/, Line /*line*/, const void* lock) {
  imply(EventKind::unlock, lock);
}

STRESSMIN_EXPORT void AnnotateNewMemory(File /*file*/, Line /*line*/, const void* address,
                                        std::size_t size) {
  if (this_thread != nullptr) engine->analysis().note_fresh_memory(address, size);
}

STRESSMIN_EXPORT void AnnotateBenignRace(File /*file*/, Line /*line*/, const void* address) {
  declare_benign(address, 1);
}

#define STRESSMIN_DYNAMIC_ANNOTATIONS(prefix)                                    \
  STRESSMIN_EXPORT void prefix##HappensBefore(File, Line, const void* object) {  \
    imply(EventKind::release, object);                                           \
  }                                                                              \
  STRESSMIN_EXPORT void prefix##HappensAfter(File, Line, const void* object) {   \
    imply(EventKind::acquire, object);                                           \
  }                                                                              \
  STRESSMIN_EXPORT void prefix##BenignRaceSized(File, Line, const void* address, \
                                                std::size_t size) {              \
    declare_benign(address, size);                                               \
  }

STRESSMIN_DYNAMIC_ANNOTATIONS(Annotate)
STRESSMIN_DYNAMIC_ANNOTATIONS(WTFAnnotate)

#define STRESSMIN_UNCHECKED_BETWEEN(begin, end)      \
  STRESSMIN_EXPORT void begin() { stop_checking(); } \
  STRESSMIN_EXPORT void end() { resume_checking(); }

STRESSMIN_UNCHECKED_BETWEEN(__tsan_ignore_thread_begin, __tsan_ignore_thread_end)
STRESSMIN_UNCHECKED_BETWEEN(__tsan_mutex_pre_signal, __tsan_mutex_post_signal)
STRESSMIN_UNCHECKED_BETWEEN(AnnotateIgnoreReadsBegin, AnnotateIgnoreReadsEnd)
STRESSMIN_UNCHECKED_BETWEEN(AnnotateIgnoreWritesBegin, AnnotateIgnoreWritesEnd)

}  // namespace stressmin

#define STRESSMIN_IGNORED(name) \
  STRESSMIN_EXPORT long name() { return 0; }

STRESSMIN_IGNORED(__tsan_func_entry)
STRESSMIN_IGNORED(__tsan_func_exit)
STRESSMIN_IGNORED(__tsan_flush_memory)
STRESSMIN_IGNORED(__tsan_mutex_create)
STRESSMIN_IGNORED(__tsan_mutex_destroy)
STRESSMIN_IGNORED(__tsan_set_fiber_name)
STRESSMIN_IGNORED(__tsan_mutex_pre_divert)
STRESSMIN_IGNORED(__tsan_mutex_post_divert)
STRESSMIN_IGNORED(__tsan_external_register_tag)
STRESSMIN_IGNORED(__tsan_external_register_header)
STRESSMIN_IGNORED(__tsan_external_assign_tag)
STRESSMIN_IGNORED(__tsan_external_read)
STRESSMIN_IGNORED(__tsan_external_write)
STRESSMIN_IGNORED(__sanitizer_print_stack_trace)
STRESSMIN_IGNORED(__sanitizer_set_death_callback)
STRESSMIN_IGNORED(AnnotateCondVarSignal)
STRESSMIN_IGNORED(AnnotateCondVarSignalAll)
STRESSMIN_IGNORED(AnnotateCondVarWait)
STRESSMIN_IGNORED(AnnotateMutexIsNotPHB)
STRESSMIN_IGNORED(AnnotateMutexIsUsedAsCondVar)
STRESSMIN_IGNORED(AnnotateRWLockCreate)
STRESSMIN_IGNORED(AnnotateRWLockCreateStatic)
STRESSMIN_IGNORED(AnnotateRWLockDestroy)
STRESSMIN_IGNORED(AnnotateTraceMemory)
STRESSMIN_IGNORED(AnnotateFlushState)
STRESSMIN_IGNORED(AnnotateNoOp)
STRESSMIN_IGNORED(AnnotateFlushExpectedRaces)
STRESSMIN_IGNORED(AnnotateEnableRaceDetection)
STRESSMIN_IGNORED(AnnotatePCQGet)
STRESSMIN_IGNORED(AnnotatePCQPut)
STRESSMIN_IGNORED(AnnotatePCQDestroy)
STRESSMIN_IGNORED(AnnotatePCQCreate)
STRESSMIN_IGNORED(AnnotateExpectRace)
STRESSMIN_IGNORED(AnnotateIgnoreSyncBegin)
STRESSMIN_IGNORED(AnnotateIgnoreSyncEnd)
STRESSMIN_IGNORED(AnnotatePublishMemoryRange)
STRESSMIN_IGNORED(AnnotateUnpublishMemoryRange)
STRESSMIN_IGNORED(AnnotateThreadName)
STRESSMIN_IGNORED(AnnotateMemoryIsInitialized)
STRESSMIN_IGNORED(AnnotateMemoryIsUninitialized)
STRESSMIN_IGNORED(RunningOnValgrind)
