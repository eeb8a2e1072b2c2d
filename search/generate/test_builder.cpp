#include "search/generate/test_builder.hpp"

#include <algorithm>
#include <map>

namespace stressmin {
namespace {

constexpr std::size_t kMostObservers = 24;
constexpr std::size_t kMostObservedSeeds = 4;
constexpr std::size_t kLongestDrain = 8;

class TestBuilder {
 public:
  TestBuilder(const MethodTable& method_table, Random& random)
      : method_table_(method_table), random_(random) {}

  /// A method that takes a second object counts `weight_of_a_pair` times.
  void choose_methods(std::span<const std::uint32_t> calls_of_threads,
                      std::size_t weight_of_a_pair) {
    std::map<std::uint32_t, std::size_t> owners;
    test.threads.resize(calls_of_threads.size());
    for (std::uint32_t round = 0; round < std::ranges::max(calls_of_threads); ++round) {
      for (std::size_t thread = 0; thread < calls_of_threads.size(); ++thread) {
        std::vector<std::uint32_t> lots;
        for (std::uint32_t method = 0; method < method_table_.methods.size(); ++method) {
          const auto owner = owners.find(method_table_.methods[method].group);
          if (owner != owners.end() && owner->second != thread) continue;
          lots.insert(lots.end(), method_table_.methods[method].takes_object ? weight_of_a_pair : 1,
                      method);
        }
        if (round >= calls_of_threads[thread] || lots.empty()) continue;
        const std::uint32_t method = random_.any_of(lots);
        if (const std::uint32_t group = method_table_.methods[method].group; group != 0)
          owners[group] = thread;
        needs_pair_ |= method_table_.methods[method].takes_object != 0;
        test.threads[thread].push_back({method, 0, random_.bits()});
      }
    }
  }

  void add_objects(const auto& source) {
    test.add_object(source());
    if (!needs_pair_) return;
    test.add_object(source());
    for (Invocations& calls : test.threads) {
      for (Invocation& call : calls) call.object = random_.below(2);
    }
  }

  /// Calls meet when they have the same key, which in a wide range they never would by chance.
  void share_seeds() {
    for (const Invocation& call : test.prefix) note_seed(call);
    for (Invocations& calls : test.threads) {
      for (Invocation& call : calls) {
        if (!seeds_.empty() && random_.one_in(2))
          call.seed = random_.one_in(2) ? seeds_.back() : random_.any_of(seeds_);
        note_seed(call);
      }
    }
  }

  /// The first observers are all the methods that only look. Then something that takes the object
  /// apart, such as pop or erase, or any one call, which may be the flush that brings a loss to
  /// light. Then a second look.
  void add_observers() {
    std::size_t calls = test.prefix.size();
    for (const Invocations& each : test.threads) calls += each.size();
    if (seeds_.empty()) seeds_.push_back(random_.bits());
    look();
    std::vector<std::uint32_t> changers;
    for (std::uint32_t method = 0; method < method_table_.methods.size(); ++method) {
      const generated::Traits traits = method_table_.methods[method];
      if (!traits.is_const && !traits.takes_object)
        changers.insert(changers.end(), traits.has_result ? 3 : 1, method);
    }
    if (!changers.empty()) {
      for (std::uint32_t turn = random_.below(2); turn < 2; ++turn) {
        const std::uint32_t method = random_.any_of(changers);
        observe(method,
                method_table_.methods[method].has_result ? std::min(calls, kLongestDrain) : 1);
      }
      if (method_table_.methods[test.observers.back().method].has_result == 0) look();
    }
    while (test.observers.size() > kMostObservers) {
      test.observers.erase(test.observers.begin() +
                           random_.below(static_cast<std::uint32_t>(test.observers.size())));
    }
  }

  GeneratedTest test;

 private:
  void note_seed(const Invocation& call) {
    if (!method_table_.methods[call.method].takes_arguments) return;
    std::erase(seeds_, call.seed);
    seeds_.push_back(call.seed);
    if (seeds_.size() > kMostObservedSeeds) seeds_.erase(seeds_.begin());
  }

  void look() {
    for (std::uint32_t method = 0; method < method_table_.methods.size(); ++method) {
      const generated::Traits traits = method_table_.methods[method];
      if (traits.is_const && traits.has_result && !traits.takes_object) observe(method, 1);
    }
  }

  /// Adds a call of the method with each of the latest keys, or if it takes none, so many calls.
  void observe(std::uint32_t method, std::size_t times) {
    const generated::Traits traits = method_table_.methods[method];
    if (traits.takes_arguments && traits.has_result) times = seeds_.size();
    for (std::uint32_t object = 0; object < test.objects.size(); ++object) {
      for (std::size_t i = 0; i < times; ++i)
        test.observers.push_back({method, object, seeds_[i % seeds_.size()]});
    }
  }

  const MethodTable& method_table_;
  Random& random_;
  bool needs_pair_ = false;
  std::vector<std::uint64_t> seeds_;  // the latest last
};

}  // namespace

GeneratedTest build_test(const MethodTable& method_table, PrefixPool& pool,
                         std::uint32_t extra_calls, Random& random) {
  std::vector<std::uint32_t> calls = {1, 1};
  if (extra_calls > 0 && random.one_in(4)) {
    calls.push_back(1);
    --extra_calls;
  }
  // ABA and its kin need one call that is held up, and several by another thread meanwhile.
  const bool is_lopsided = random.one_in(2);
  for (; extra_calls > 0; --extra_calls) ++(is_lopsided ? calls.front() : random.any_of(calls));
  TestBuilder builder(method_table, random);
  builder.choose_methods(calls, 2);
  builder.add_objects([&] { return pool.any(); });
  builder.share_seeds();
  builder.add_observers();
  return std::move(builder.test);
}

GeneratedTest build_basic_test(const MethodTable& method_table, Shape shape, Random& random) {
  TestBuilder builder(method_table, random);
  builder.choose_methods(std::vector(shape.threads, shape.calls), 1);
  builder.add_objects([&] { return GeneratedTest{.objects = {random.bits()}}; });
  return std::move(builder.test);
}

}  // namespace stressmin
