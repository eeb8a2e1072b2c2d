#pragma once

#include <unordered_map>

#include "trace/run.hpp"

namespace stressmin {

bool has_user_frame(const Run& run, const Event& event);

/// The objects that one thread changes while another that uses them exists, and those that a signal
/// handler changes after the thread that it interrupts has used them.
class Contention {
 public:
  explicit Contention(const Run& run);

  [[nodiscard]] bool at(std::size_t event) const;

 private:
  struct Use {
    void add_user(ThreadIndex thread, std::size_t event);

    ThreadIndex eldest = kNone;
    ThreadIndex second = kNone;
    bool has_more_users = false;
    std::size_t last_of_eldest = 0;
    bool contended = false;
  };

  /// An address that is allocated again is another object.
  [[nodiscard]] std::uint64_t key_of(std::size_t event) const;

  void add_uses_by_handlers();

  const Run& run_;
  std::unordered_map<std::uint64_t, Use> uses_;
};

}  // namespace stressmin
