#include "search/mutate/interfaces.hpp"

#include <algorithm>
#include <initializer_list>

namespace stressmin {
namespace {

using Names = std::initializer_list<std::string_view>;

bool is_among(std::string_view name, Names names) { return std::ranges::count(names, name) > 0; }

bool has_any(std::string_view name, Names parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
}

bool begins_with_any(std::string_view name, Names beginnings) {
  return std::ranges::any_of(beginnings,
                             [&](std::string_view each) { return name.starts_with(each); });
}

std::optional<Interface> interface_of_c(std::string_view name) {
  if (begins_with_any(name, {"pthread_mutex_", "pthread_spin_", "pthread_rwlock_", "mtx_"}))
    return name.ends_with("lock") && !name.ends_with("unlock") ? std::optional(Interface::lock)
                                                               : std::nullopt;
  if (is_among(name, {"pthread_cond_signal", "cnd_signal", "sem_post"})) return Interface::notify;
  if (is_among(name, {"pthread_cond_broadcast", "cnd_broadcast"})) return Interface::notify_all;
  if (name == "syscall") return Interface::system_call;
  if (begins_with_any(name, {"__tsan_atomic", "__stressmin_atomic", "__atomic_"}) &&
      !has_any(name, {"signal_fence", "is_lock_free", "feraiseexcept"}))
    return Interface::atomic;
  return std::nullopt;
}

std::optional<Interface> interface_of_cpp(std::string_view owner, std::string_view method) {
  if (method.ends_with("notify_all")) return Interface::notify_all;
  if (method.ends_with("notify_one") || (owner == "latch" && method == "count_down") ||
      (owner.ends_with("semaphore") && method == "release"))
    return Interface::notify;
  const bool takes = begins_with_any(method, {"lock", "try_lock"}) || method == owner;
  if (takes && (owner.empty() || owner.ends_with("mutex") ||
                is_among(owner, {"lock_guard", "unique_lock", "scoped_lock", "shared_lock"})))
    return Interface::lock;
  if (has_any(owner.empty() ? method : owner, {"atomic"}) && !has_any(method, {"wait"}))
    return Interface::atomic;
  return std::nullopt;
}

}  // namespace

std::optional<Interface> interface_named(std::string_view function) {
  constexpr std::string_view kNamespace = "std::";
  if (!function.starts_with(kNamespace)) return interface_of_c(function);
  function.remove_prefix(kNamespace.size());
  const std::size_t colons = function.find("::");
  return colons == std::string_view::npos
             ? interface_of_cpp("", function)
             : interface_of_cpp(function.substr(0, colons), function.substr(colons + 2));
}

bool may_serve_an_interface(std::string_view function) {
  return has_any(function, {"lock", "mutex", "atomic", "notify", "semaphore", "latch", "waiter",
                            "__gthread_", "__libcpp_"});
}

Interface interface_of(Operators allowed) {
  if (allowed.has(Operator::drop_lock)) return Interface::lock;
  if (allowed.has(Operator::notify_one)) return Interface::notify_all;
  return allowed == Operators::only(Operator::drop_notify) ? Interface::notify : Interface::atomic;
}

Operators operators_for(Interface interface, Operators allowed) {
  // Whether a notify of the C++ library comes to a wake-up depends on who waits.
  if (interface == Interface::notify) return Operators::of(Operator::drop_notify);
  if (interface == Interface::notify_all)
    return Operators::of(Operator::drop_notify, Operator::notify_one);
  Operators applicable;
  for (std::size_t index = 0; index < kOperatorNames.size(); ++index) {
    const auto mutation = static_cast<Operator>(index);
    if (allowed.has(mutation) && can_apply(mutation, interface)) applicable.add(mutation);
  }
  return applicable;
}

bool can_apply(Operator mutation, Interface interface) {
  const bool may_wake_all =
      interface == Interface::notify_all || interface == Interface::system_call;
  switch (mutation) {
    case Operator::drop_lock:
    case Operator::split_lock:
    case Operator::share_lock: return interface == Interface::lock;
    case Operator::drop_notify: return may_wake_all || interface == Interface::notify;
    case Operator::notify_one: return may_wake_all;
    case Operator::split_atomic:
    case Operator::weaken_order: return interface == Interface::atomic;
  }
  return false;
}

}  // namespace stressmin
