#include "analysis/coverage/finished_run.hpp"

#include <algorithm>

namespace stressmin {
namespace {

/// Further into a heap block there are only more elements of an array.
constexpr std::uint64_t kLargestOffset = 256;

}  // namespace

void Scene::begin_run() {
  origins_.clear();
  objects_.assign(1, {});
  threads_.clear();
  stretches_.clear();
  notes_.assign(1, {});
  just_woken_.clear();
}

void Scene::add_origin(const Origin& origin) {
  const auto after = std::ranges::lower_bound(origins_, origin.begin, {}, &Origin::begin);
  if (after != origins_.end() && after->begin == origin.begin) {
    *after = origin;
  } else {
    origins_.insert(after, origin);
  }
}

void Scene::add(const Deed& deed) {
  if (deed.kind == EventKind::spawn) actor(deed.peer).type = static_cast<Name>(deed.site);
  if (deed.object != 0) name_object(deed);
  notes_.push_back({extend_stretch(deed), history_.latest_before_now(deed.thread),
                    std::exchange(actor(deed.thread).waker, 0)});
  std::erase_if(just_woken_, [&](ThreadIndex woken) {
    if (actor(woken).woken_by != deed.thread) return false;
    actor(woken).waker = deed.time;
    return notes_.back().has_woken = true;
  });
}

void Scene::add_wake(ThreadIndex waker, ThreadIndex woken) {
  actor(woken).woken_by = waker;
  just_woken_.push_back(woken);
}

void Scene::end_run(std::span<const std::array<Time, 2>> races) {
  for (const auto& [first, second] : races) notes_[second].ends_race = true;
}

bool Scene::is_access(const Deed& deed) const {
  return accesses_memory(deed.kind) && deed.visibility != Visibility::quiet &&
         objects_[deed.object].only_user == kNone;
}

Scene::Actor& Scene::actor(ThreadIndex thread) {
  if (thread >= threads_.size()) threads_.resize(thread + 1);
  return threads_[thread];
}

void Scene::name_object(const Deed& deed) {
  if (deed.object >= objects_.size()) objects_.resize(deed.object + 1);
  Object& object = objects_[deed.object];
  if (object.only_user != deed.thread) object.only_user = kNone;
  if (std::exchange(object.is_named, true)) return;
  auto origin = std::ranges::upper_bound(origins_, deed.address, {}, &Origin::begin);
  if (origin == origins_.begin() || deed.address >= (--origin)->end) return;
  if (origin->kind == Origin::Kind::local) {
    object.name = mix(actor(origin->owner).type + origin->name, origin->end - deed.address);
    if (origin->owner == deed.thread) object.only_user = deed.thread;
  } else {
    const std::uint64_t offset = deed.address - origin->begin;
    object.name =
        mix(origin->name,
            origin->kind == Origin::Kind::heap ? std::min(offset, kLargestOffset) : offset);
  }
}

std::uint32_t Scene::extend_stretch(const Deed& deed) {
  Actor& thread = actor(deed.thread);
  // What is implied knows nothing of calls.
  if (deed.visibility != Visibility::implied && std::exchange(thread.call, deed.call) != deed.call)
    thread.inside = kNone;
  std::uint32_t& index = thread.call == CallTag::outside ? thread.outside : thread.inside;
  if (index == kNone) {
    index = static_cast<std::uint32_t>(stretches_.size());
    stretches_.push_back({scramble(thread.type)});
  }
  Stretch& stretch = stretches_[index];
  if (deed.site == Site::any || stretch.steps == stretch.sites.size()) return index;
  if (std::ranges::count(stretch.sites, deed.site) == 0)
    stretch.name += scramble(static_cast<Name>(deed.site));
  stretch.sites[stretch.steps++] = deed.site;
  return index;
}

}  // namespace stressmin
