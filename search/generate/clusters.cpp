#include "search/generate/clusters.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "search/generate/check/executing.hpp"
#include "trace/names.hpp"
#include "trace/sameness.hpp"

namespace stressmin {
namespace {

std::string kind_of(const Failure& failure) {
  if (failure.kind == FailureKind::assertion) return "check at " + failure.location;
  const bool has_own_name = failure.kind != FailureKind::race && failure.kind != FailureKind::exit;
  if (failure.variety.empty()) return std::string(name_of(failure.kind));
  return has_own_name ? failure.variety
                      : std::string(name_of(failure.kind)) + ", " + failure.variety;
}

std::vector<std::string> methods_of(const Run& run) {
  std::vector<Interval> calls(run.calls.size());
  for (std::uint32_t i = 0; i < run.events.size(); ++i) {
    const Event& event = run.events[i];
    if (event.kind == EventKind::call_begin) calls[event.call].began = i + 1;
    if (event.kind == EventKind::call_end) calls[event.call].ended = i + 1;
  }
  std::optional<std::size_t> culprit;
  const std::optional<LinearizabilityViolation>& violation = run.failure->violation;
  if (violation && violation->culprit != kNone) culprit = violation->culprit;
  std::set<std::string> methods;
  for (const std::size_t call : find_executing(calls, culprit)) {
    if (!run.calls[call].text.empty())
      methods.emplace(method_of(run, static_cast<CallIndex>(call)));
  }
  return {methods.begin(), methods.end()};
}

template <class T>
void shuffle(std::vector<T>& items, Random& random) {
  for (std::size_t i = items.size(); i > 1; --i)
    std::swap(items[i - 1], items[random.below(static_cast<std::uint32_t>(i))]);
}

}  // namespace

bool Clusterer::add(const Trace& trace, const std::string& path, std::uint64_t failures) {
  const Program& program = trace.program;
  Cluster key{program.test.empty() ? std::string(file_name(program.path)) : program.test,
              kind_of(*trace.run.failure), methods_of(trace.run)};
  if (key.methods.empty()) key.stuck_places = stuck_places(trace.run);
  auto cluster = std::ranges::find_if(clusters_, [&](const Cluster& known) {
    return std::tie(known.test, known.kind, known.methods, known.stuck_places) ==
           std::tie(key.test, key.kind, key.methods, key.stuck_places);
  });
  if (cluster == clusters_.end()) cluster = clusters_.insert(cluster, std::move(key));
  cluster->members.push_back({path, size_of(trace.run), *trace.run.failure});
  cluster->failures += failures;
  return cluster->members.size() == 1;
}

Clustering Clusterer::result(std::uint64_t seed) const {
  Clustering clustering{clusters_};
  std::ranges::stable_sort(clustering.clusters, std::greater(), &Cluster::failures);
  Random random(seed);
  std::vector<std::vector<std::string>> piles;
  for (Cluster& cluster : clustering.clusters) {
    std::ranges::stable_sort(cluster.members, {}, [](const Cluster::Member& member) {
      return std::tie(member.size.threads, member.size.calls, member.size.preemptions,
                      member.size.events);
    });
    piles.emplace_back();
    for (const Cluster::Member& member : cluster.members) piles.back().push_back(member.path);
    shuffle(piles.back(), random);
  }
  for (shuffle(piles, random); !piles.empty(); std::erase(piles, std::vector<std::string>())) {
    for (std::vector<std::string>& pile : piles) {
      clustering.order.push_back(std::move(pile.back()));
      pile.pop_back();
    }
  }
  return clustering;
}

}  // namespace stressmin
