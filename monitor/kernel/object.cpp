#include "monitor/kernel/object.hpp"

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>

namespace stressmin::kernel {
namespace {

constinit RunLocal<std::set<const void*>, AtCheckpoint::is_copied> named_objects;

}  // namespace

Object::Object(std::string name)
    : name_(std::move(name)),
      address_(reinterpret_cast<const char*>(kKernelObjectBase +
                                             (scramble(hash_text(name_)) >> 32) * kSize)) {}

Object Object::fresh(std::string_view kind, int descriptor) {
  Object object(std::string(kind) + '#' + std::to_string(descriptor));
  engine->analysis().note_fresh_memory(object.address_, kSize);
  return object;
}

const void* Object::address() const {
  EventRecorder* recorder = engine->recorder();
  if (recorder != nullptr && named_objects->insert(address_).second) {
    recorder->add_region({.kind = Region::Kind::named,
                          .address = reinterpret_cast<std::uintptr_t>(address_),
                          .size = kSize,
                          .name = name_});
  }
  return address_;
}

void Object::release(const Thread& self, std::size_t part) const {
  engine->analysis().note_implied(self, EventKind::release, address_ + part);
}

void Object::acquire(const Thread& self, std::size_t part) const {
  engine->analysis().note_implied(self, EventKind::acquire, address_ + part);
}

long in_plain_step(SystemCall& call, long (*act)(SystemCall&)) {
  engine->step_unless_alone(call.self, EventKind::system_call, Object().address(), call.caller);
  const long result = act(call);
  engine->emit(call.self,
               static_cast<std::uint64_t>(call.number) << 32 | static_cast<std::uint32_t>(result),
               0, result < 0 ? kFailed : 0);
  return result;
}

long emit_result(Thread& self, long result) {
  engine->emit(self, static_cast<std::uint64_t>(result), 0, result < 0 ? kFailed : 0);
  return result;
}

}  // namespace stressmin::kernel
