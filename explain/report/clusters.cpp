#include "explain/report/clusters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "explain/report/wording.hpp"

namespace stressmin {

void write_clusters(std::ostream& out, const Clustering& clustering, const TextStyle& style) {
  constexpr std::size_t kRoundsShown = 3;
  const std::vector<Cluster>& clusters = clustering.clusters;
  const bool has_one_test = std::ranges::all_of(
      clusters, [&](const Cluster& each) { return each.test == clusters.front().test; });
  write_prose(
      out, counted(clustering.order.size(), "trace") + " in " + counted(clusters.size(), "cluster"),
      style, Tone::strong);
  for (const Cluster& cluster : clusters) {
    std::string line = fmt::format("  {}. {}{}", &cluster - clusters.data() + 1,
                                   has_one_test ? "" : cluster.test + ": ", cluster.kind);
    if (!cluster.methods.empty())
      line += fmt::format(" during {}", fmt::join(cluster.methods, ", "));
    line += ": " + counted(cluster.members.size(), "trace");
    if (cluster.failures != cluster.members.size())
      line += ", " + counted(cluster.failures, "failing run");
    write_prose(out << '\n', line, style, Tone::marked);
    const Cluster::Member& smallest = cluster.members.front();
    write_prose(
        out,
        fmt::format("     smallest: {} ({})", shell_word(smallest.path), describe(smallest.size)),
        style);
    const std::string failure = describe(smallest.failure);
    write_prose(out, "     " + failure.substr(0, failure.find('\n')), style, Tone::faint);
  }
  if (clusters.size() < 2) return;
  const std::size_t shown = std::min(clustering.order.size(), kRoundsShown * clusters.size());
  std::string order;
  for (std::size_t i = 0; i < shown; ++i) order += ' ' + shell_word(clustering.order[i]);
  write_prose(out << '\n', "To meet each cause early, read one from each cluster in turn:", style);
  write_prose(out, ' ' + order + (shown < clustering.order.size() ? " ... (--json lists all)" : ""),
              style);
}

}  // namespace stressmin
