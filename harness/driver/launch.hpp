#pragma once

#include <string>

#include "harness/protocol/messages.hpp"
#include "os/descriptor.hpp"
#include "trace/trace.hpp"

// What a driver hands to a program that it starts.

namespace stressmin {

/// Of the runtime library that was installed with this command.
std::string runtime_path();

/// A new ledger, in memory that a child process can map too.
class SharedLedger {
 public:
  SharedLedger(const Watch& watch, std::uint32_t jobs);
  SharedLedger(const SharedLedger&) = delete;
  SharedLedger& operator=(const SharedLedger&) = delete;
  ~SharedLedger();

  [[nodiscard]] Ledger& ledger() const { return *ledger_; }
  [[nodiscard]] int descriptor() const { return memory_.number(); }

 private:
  Descriptor memory_;
  std::size_t size_ = 0;
  Ledger* ledger_ = nullptr;
};

/// A copy of the descriptor that survives `exec`.
int bequeath(int descriptor);

/// What to add to the environment, as NAME=VALUE. To be called just before `exec`. Without a socket
/// (-1), the program runs the ledger's request once, in its own process.
std::vector<std::string> variables_for(const Program& program, int ledger, int socket);

}  // namespace stressmin
