#pragma once

#include <unordered_set>

#include "harness/protocol/shared_log.hpp"
#include "monitor/engine/interceptor.hpp"
#include "replay/outcome/arrival.hpp"

namespace stressmin {

/// Notes where the runs synchronize, and changes nothing. Each arrival is logged once, however many
/// workers make it.
class Surveyor final : public Interceptor {
 public:
  explicit Surveyor(Log<Arrival>& log) : log_(log) {}

  std::optional<Operator> meet(Thread& self, Operators allowed, Caller caller) override;
  std::optional<Operator> meet_lock(Thread& self, void* lock, const LockType& type,
                                    Caller caller) override;
  bool meet_unlock(Thread& self, void* lock) override;
  bool meet_wait(Thread& self, void* mutex) override;

 private:
  StackHash note(const Thread& self, Operators allowed, Caller caller);
  bool is_new(std::uint64_t key);

  Log<Arrival>& log_;
  std::unordered_set<std::uint64_t> known_;  // the keys of the log's first `read_` arrivals
  std::size_t read_ = 0;
};

}  // namespace stressmin
