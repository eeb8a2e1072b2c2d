#pragma once

#include <string>

#include "harness/ledger.hpp"
#include "trace/storage.hpp"

// What a driver hands to a program that it starts.

namespace stressmin {

/// An empty ledger, in memory that a child process can map too.
class SharedLedger {
 public:
  SharedLedger();
  SharedLedger(const SharedLedger&) = delete;
  SharedLedger& operator=(const SharedLedger&) = delete;
  ~SharedLedger();

  [[nodiscard]] Ledger& ledger() const { return *ledger_; }
  [[nodiscard]] int descriptor() const { return memory_.number(); }

 private:
  Descriptor memory_;
  Ledger* ledger_ = nullptr;
};

/// A copy of the descriptor that survives `exec`.
int bequeath(int descriptor);

/// The value of kControlVariable. To be called just before `exec`. Without a socket (-1), the
/// program runs the ledger's request once, in its own process.
std::string control_for(int ledger, int socket);

}  // namespace stressmin
