#include "monitor/kernel/undo_log.hpp"

#include <utility>
#include <vector>

#include "monitor/engine/run_local.hpp"

namespace stressmin::kernel {
namespace {

struct UndoLog {
  UndoLog() = default;
  UndoLog(const UndoLog&) = delete;
  UndoLog& operator=(const UndoLog&) = delete;
  ~UndoLog() {
    for (; !entries.empty(); entries.pop_back()) entries.back()();
  }

  std::vector<std::function<void()>> entries;
};

constinit RunLocal<UndoLog> undo_log;

}  // namespace

void undo_after_run(std::function<void()> undo) { undo_log->entries.push_back(std::move(undo)); }

}  // namespace stressmin::kernel
