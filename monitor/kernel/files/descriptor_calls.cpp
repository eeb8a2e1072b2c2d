// The calls on an open file or directory, other than reading and writing.

#include <dirent.h>
#include <cerrno>
#include <cstring>
#include <string>

#include "monitor/kernel/descriptors/table.hpp"
#include "monitor/kernel/files/changes.hpp"
#include "monitor/kernel/handlers.hpp"

namespace stressmin::kernel {
namespace {

Listing list_threads() {
  Listing listing{{{1, DT_DIR, "."}, {1, DT_DIR, ".."}}};
  for (const Thread* thread : engine->threads().live()) {
    if (!thread->is_helper) listing.entries.push_back({1, DT_DIR, std::to_string(thread->id)});
  }
  return listing;
}

}  // namespace

long sys_fstat(SystemCall& call) {
  const long result = pass_on(call);
  if (result == 0) correct_times(*call.get<struct stat*>(1));
  return result;
}

long sys_resize(SystemCall& call) {
  const long result = pass_on(call);
  note_result(result, call.get<int>(0), "", true);
  if (result == 0) note_modified(describe(call.get<int>(0))->file);
  return result;
}

long sys_sync(SystemCall& call) {
  // What a run writes need not outlast a crash of the machine, and this would take milliseconds.
  const SharedDescription file = describe(call.get<int>(0));
  return file != nullptr && file->kind == Description::Kind::file ? 0 : pass_on(call);
}

long sys_getdents64(SystemCall& call) {
  call.self.loop.took_input = true;
  const SharedDescription directory = describe(call.get<int>(0));
  if (directory == nullptr || !directory->lists_threads) return pass_on(call);
  if (!directory->listing) directory->listing = list_threads();
  Listing& listing = *directory->listing;
  std::size_t size = 0;
  for (; listing.position < listing.entries.size(); ++listing.position) {
    const Listing::Entry& entry = listing.entries[listing.position];
    const std::size_t length =
        round_up(offsetof(dirent64, d_name) + entry.name.size() + 1, alignof(dirent64));
    if (size + length > call.get<unsigned>(2)) return size == 0 ? -EINVAL : static_cast<long>(size);
    dirent64 record{entry.inode,
                    static_cast<off64_t>(listing.position + 1),
                    static_cast<unsigned short>(length),
                    entry.type,
                    {}};
    entry.name.copy(record.d_name, sizeof record.d_name - 1);
    std::memcpy(call.get<char*>(1) + size, &record, length);
    size += length;
  }
  return static_cast<long>(size);
}

}  // namespace stressmin::kernel
