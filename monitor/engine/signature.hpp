#pragma once

#include "monitor/engine/run_state.hpp"

namespace stressmin {

/// Returns a hash that is equal for failures of one variety. It reads no stack, so it cannot fault.
inline std::uint64_t variety_signature(const Failure& failure) {
  return hash_text(failure.variety) + static_cast<std::uint64_t>(failure.diagnosis.fault);
}

/// Returns a hash of the failure's variety and of where it is, by which a search that goes on after
/// a failure knows it again without a recorded run.
std::uint64_t signature_of(const Failure& failure, const RunState& run, LocationResolver& resolver);

}  // namespace stressmin
