#include "generate/test_builder.hpp"

#include <algorithm>
#include <map>

namespace stressmin {
namespace {

constexpr std::size_t kMostObservers = 24;
constexpr std::size_t kMostObservedSeeds = 4;
constexpr std::size_t kLongestDrain = 8;

class Composer {
 public:
  Composer(const Menu& menu, Random& random) : menu_(menu), random_(random) {}

  /// A method that takes a second object counts `weight_of_a_pair` times.
  void choose_methods(std::span<const std::uint32_t> calls_of_threads,
                      std::size_t weight_of_a_pair) {
    std::map<std::uint32_t, std::size_t> owners;
    sketch.threads.resize(calls_of_threads.size());
    for (std::uint32_t round = 0; round < std::ranges::max(calls_of_threads); ++round) {
      for (std::size_t thread = 0; thread < calls_of_threads.size(); ++thread) {
        std::vector<std::uint32_t> lots;
        for (std::uint32_t method = 0; method < menu_.methods.size(); ++method) {
          const auto owner = owners.find(menu_.methods[method].group);
          if (owner != owners.end() && owner->second != thread) continue;
          lots.insert(lots.end(), menu_.methods[method].takes_object ? weight_of_a_pair : 1,
                      method);
        }
        if (round >= calls_of_threads[thread] || lots.empty()) continue;
        const std::uint32_t method = random_.any_of(lots);
        if (const std::uint32_t group = menu_.methods[method].group; group != 0)
          owners[group] = thread;
        needs_pair_ |= menu_.methods[method].takes_object != 0;
        sketch.threads[thread].push_back({method, 0, random_.bits()});
      }
    }
  }

  void add_objects(const auto& source) {
    sketch.add_object(source());
    if (!needs_pair_) return;
    sketch.add_object(source());
    for (Invocations& calls : sketch.threads) {
      for (Invocation& call : calls) call.object = random_.below(2);
    }
  }

  /// Calls meet when they have the same key, which in a wide range they never would by chance.
  void share_seeds() {
    for (const Invocation& call : sketch.prefix) note_seed(call);
    for (Invocations& calls : sketch.threads) {
      for (Invocation& call : calls) {
        if (!seeds_.empty() && random_.one_in(2))
          call.seed = random_.one_in(2) ? seeds_.back() : random_.any_of(seeds_);
        note_seed(call);
      }
    }
  }

  /// First all that only looks. Then something that takes the object apart, such as pop or erase,
  /// or any one call, which may be the flush that brings a loss to light. Then a second look.
  void add_observers() {
    std::size_t calls = sketch.prefix.size();
    for (const Invocations& each : sketch.threads) calls += each.size();
    if (seeds_.empty()) seeds_.push_back(random_.bits());
    look();
    std::vector<std::uint32_t> changers;
    for (std::uint32_t method = 0; method < menu_.methods.size(); ++method) {
      const generated::Traits traits = menu_.methods[method];
      if (!traits.is_const && !traits.takes_object)
        changers.insert(changers.end(), traits.has_result ? 3 : 1, method);
    }
    if (!changers.empty()) {
      for (std::uint32_t turn = random_.below(2); turn < 2; ++turn) {
        const std::uint32_t method = random_.any_of(changers);
        observe(method, menu_.methods[method].has_result ? std::min(calls, kLongestDrain) : 1);
      }
      if (menu_.methods[sketch.observers.back().method].has_result == 0) look();
    }
    while (sketch.observers.size() > kMostObservers) {
      sketch.observers.erase(sketch.observers.begin() +
                             random_.below(static_cast<std::uint32_t>(sketch.observers.size())));
    }
  }

  Sketch sketch;

 private:
  void note_seed(const Invocation& call) {
    if (!menu_.methods[call.method].takes_arguments) return;
    std::erase(seeds_, call.seed);
    seeds_.push_back(call.seed);
    if (seeds_.size() > kMostObservedSeeds) seeds_.erase(seeds_.begin());
  }

  void look() {
    for (std::uint32_t method = 0; method < menu_.methods.size(); ++method) {
      const generated::Traits traits = menu_.methods[method];
      if (traits.is_const && traits.has_result && !traits.takes_object) observe(method, 1);
    }
  }

  /// With each of the latest keys, or if it takes none, so many times.
  void observe(std::uint32_t method, std::size_t times) {
    const generated::Traits traits = menu_.methods[method];
    if (traits.takes_arguments && traits.has_result) times = seeds_.size();
    for (std::uint32_t object = 0; object < sketch.objects.size(); ++object) {
      for (std::size_t i = 0; i < times; ++i)
        sketch.observers.push_back({method, object, seeds_[i % seeds_.size()]});
    }
  }

  const Menu& menu_;
  Random& random_;
  bool needs_pair_ = false;
  std::vector<std::uint64_t> seeds_;  // the latest last
};

}  // namespace

Sketch compose_test(const Menu& menu, PrefixPool& pool, std::uint32_t extra_calls, Random& random) {
  std::vector<std::uint32_t> calls = {1, 1};
  if (extra_calls > 0 && random.one_in(4)) {
    calls.push_back(1);
    --extra_calls;
  }
  // ABA and its kin need one call that is held up, and several by another thread meanwhile.
  const bool is_lopsided = random.one_in(2);
  for (; extra_calls > 0; --extra_calls) ++(is_lopsided ? calls.front() : random.any_of(calls));
  Composer composer(menu, random);
  composer.choose_methods(calls, 2);
  composer.add_objects([&] { return pool.any(); });
  composer.share_seeds();
  composer.add_observers();
  return std::move(composer.sketch);
}

Sketch compose_basic_test(const Menu& menu, Shape shape, Random& random) {
  Composer composer(menu, random);
  composer.choose_methods(std::vector(shape.threads, shape.calls), 1);
  composer.add_objects([&] { return Sketch{.objects = {random.bits()}}; });
  return std::move(composer.sketch);
}

}  // namespace stressmin
