#include "trace/event.hpp"

#include <algorithm>
#include <array>

namespace stressmin {
namespace {

enum class Effect : std::uint8_t { none, reads, writes, synchronizes };

struct Traits {
  std::string_view name;
  Effect effect;
};

constexpr auto kTraits = std::to_array<Traits>({
    {"start", Effect::none},
    {"finish", Effect::none},
    {"spawn", Effect::none},
    {"join", Effect::none},
    {"call", Effect::none},
    {"return", Effect::none},
    {"enter", Effect::none},
    {"leave", Effect::none},
    {"lock", Effect::synchronizes},
    {"lock_shared", Effect::synchronizes},
    {"try_lock", Effect::synchronizes},
    {"unlock", Effect::synchronizes},
    {"wait", Effect::synchronizes},
    {"notify", Effect::synchronizes},
    {"notify_all", Effect::synchronizes},
    {"reenter", Effect::synchronizes},
    {"wake", Effect::none},
    {"timeout", Effect::none},
    {"read", Effect::reads},
    {"write", Effect::writes},
    {"load", Effect::reads},
    {"store", Effect::writes},
    {"update", Effect::writes},
    {"fence", Effect::none},
    {"acquire", Effect::synchronizes},
    {"release", Effect::synchronizes},
    {"arrive", Effect::synchronizes},
    {"once", Effect::synchronizes},
    {"once_done", Effect::synchronizes},
    {"yield", Effect::none},
    {"sleep", Effect::none},
    {"clock", Effect::none},
    {"free", Effect::synchronizes},
    {"destroy", Effect::synchronizes},
    {"receive", Effect::none},
    {"send", Effect::none},
    {"poll", Effect::none},
    {"exit", Effect::none},
});
static_assert(kTraits.size() == static_cast<std::size_t>(kLastEventKind) + 1);

Effect effect_of(EventKind kind) { return kTraits.at(static_cast<std::size_t>(kind)).effect; }

std::uint64_t end_of(const Event& event) {
  // A free's value is the size of the block.
  const std::uint64_t size = event.kind == EventKind::free ? event.value : event.size;
  return event.address + std::max<std::uint64_t>(size, 1);
}

}  // namespace

std::string_view name_of(EventKind kind) { return kTraits.at(static_cast<std::size_t>(kind)).name; }

bool has_object(EventKind kind) { return effect_of(kind) != Effect::none; }

bool accesses_memory(EventKind kind) {
  return effect_of(kind) == Effect::reads || effect_of(kind) == Effect::writes;
}

bool modifies_object(const Event& event) {
  return has_object(event.kind) && effect_of(event.kind) != Effect::reads &&
         (event.flags & kFailed) == 0;
}

bool conflict(const Event& a, const Event& b) {
  return a.thread != b.thread && has_object(a.kind) && has_object(b.kind) &&
         (modifies_object(a) || modifies_object(b)) && a.address < end_of(b) &&
         b.address < end_of(a);
}

}  // namespace stressmin
