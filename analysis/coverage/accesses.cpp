// The metrics whose tasks are made of accesses to memory.

#include <algorithm>

#include "analysis/coverage/metrics.hpp"

namespace stressmin {

std::uint64_t name_of_set(std::span<Name> members) {
  std::ranges::sort(members);
  std::uint64_t name = 0;
  for (const Name member : std::span(members.begin(), std::unique(members.begin(), members.end())))
    name = mix(name, member);
  return name;
}

void measure_concur_pairs(const Scene& scene, const TaskSink& add) {
  const Deed* last = nullptr;
  for (const Deed& deed : scene.deeds()) {
    const bool counts =
        accesses_memory(deed.kind) ? scene.is_access(deed) : is_synchronization(deed.kind);
    if (!counts || deed.site == Site::any) continue;
    if (last != nullptr)
      add({{place_of(*last), place_of(deed), last->thread != deed.thread ? 1U : 0U}});
    last = &deed;
  }
}

void measure_du_pairs(const Scene& scene, const TaskSink& add) {
  PerObject<const Deed*> definitions;
  for (const Deed& deed : scene.deeds()) {
    if (!scene.is_access(deed)) continue;
    const Deed*& definition = definitions[deed.object];
    const bool uses = deed.only_reads() || deed.kind == EventKind::atomic_update;
    if (uses && definition != nullptr && definition->thread != deed.thread) {
      add({{scene.object_of(deed), place_of(*definition), place_of(deed)},
           {scene.thread_of(*definition), scene.thread_of(deed)}});
    }
    if (!deed.only_reads()) definition = &deed;
  }
}

void measure_avio(const Scene& scene, const TaskSink& add) {
  PerObject<const Deed*> latest;
  NumberMap own_latest;
  for (const Deed& deed : scene.deeds()) {
    if (!scene.is_access(deed)) continue;
    const Time own = std::exchange(own_latest[pair_key(deed.object, deed.thread)], deed.time);
    const Deed* remote = std::exchange(latest[deed.object], &deed);
    if (own == 0 || remote->thread == deed.thread) continue;
    add({{place_of(scene.history()[own]), place_of(deed), place_of(*remote), scene.object_of(deed)},
         {scene.thread_of(deed), scene.thread_of(*remote)}});
  }
}

namespace {

/// With the second exclusive state of von Praun and Gross, for a variable that is handed over once.
struct EraserVariable {
  void access(const Deed& deed, std::span<const Deed* const> held) {
    using enum EraserState;
    if (state <= exclusive_again) {
      if (state != virgin && deed.thread == owner) return;
      owner = deed.thread;
      state = static_cast<EraserState>(static_cast<int>(state) + 1);
      if (state != shared) return;
      lockset.assign(held.begin(), held.end());
    }
    std::erase_if(lockset, [&](const Deed* lock) {
      return std::ranges::count(held, lock->object, &Deed::object) == 0;
    });
    if (state == shared && !deed.only_reads()) state = modified;
    if (state == modified && lockset.empty()) state = race;
  }

  EraserState state = EraserState::virgin;
  ThreadIndex owner = kNone;
  std::vector<const Deed*> lockset;
};

}  // namespace

void measure_eraser(const Scene& scene, const TaskSink& add) {
  HeldLocks locks(scene);
  PerObject<EraserVariable> variables;
  std::vector<Name> names;
  for (const Deed& deed : scene.deeds()) {
    locks.follow(deed);
    if (!is_plain_access(deed.kind) || !scene.is_access(deed)) continue;
    EraserVariable& variable = variables[deed.object];
    names.clear();
    for (const Deed* lock : variable.lockset) names.push_back(scene.object_of(*lock));
    add({{place_of(deed), scene.object_of(deed), static_cast<std::uint64_t>(variable.state),
          name_of_set(names)},
         {scene.thread_of(deed)}});
    variable.access(deed, locks.of(deed.thread));
  }
}

}  // namespace stressmin
