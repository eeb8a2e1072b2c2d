#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "trace/mutant.hpp"

// The functions through which a program asks for synchronization. Only a call of one of these can
// be mutated: what `std::shared_ptr` or a stream does inside is no line that the user could change.

namespace stressmin {

enum class Interface : std::uint8_t {
  lock,
  notify,  // also a post
  notify_all,
  atomic,
  system_call,  // Only a run shows whether it is the wake-up of a futex.
};

/// Takes the name of a C function, or one such as "std::mutex::lock".
std::optional<Interface> interface_named(std::string_view function);

/// Returns whether a function of the C++ library may be how one of the interfaces does its work.
bool may_serve_an_interface(std::string_view function);

/// Returns the interface that an operation with these operators belongs to, where no name says so.
Interface interface_of(Operators allowed);

/// Returns the operators for a call of the interface, in which an operation has allowed these.
Operators operators_for(Interface interface, Operators allowed);

/// Returns whether the operator can apply to such a call. For split-lock, that takes the lock.
bool can_apply(Operator mutation, Interface interface);

}  // namespace stressmin
