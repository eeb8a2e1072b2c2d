#include "search/mutate/catalog.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "os/error.hpp"
#include "search/mutate/program_map.hpp"

namespace stressmin {
namespace {

bool is_named(std::string_view path, std::string_view name) {
  return path == name || (path.ends_with(name) && path[path.size() - name.size() - 1] == '/');
}

/// Returns the file's name, with as many of its folders as tell it from all the others.
std::string shortest_name(const std::string& path, const std::set<std::string>& paths) {
  for (std::size_t slash = path.rfind('/'); slash != std::string::npos && slash != 0;
       slash = path.rfind('/', slash - 1)) {
    std::string name = path.substr(slash + 1);
    if (std::ranges::count_if(paths,
                              [&](const std::string& each) { return is_named(each, name); }) == 1)
      return name;
  }
  return path;
}

Wrappers::Functions wrappers_of(std::span<const Survey* const> surveys) {
  Wrappers::Functions wrappers;
  for (const Survey* survey : surveys) {
    if (survey != nullptr) wrappers.insert(survey->wrappers.begin(), survey->wrappers.end());
  }
  for (const Survey* survey : surveys) {
    if (survey != nullptr)
      std::erase_if(wrappers,
                    [&](const std::string& each) { return survey->workers.contains(each); });
  }
  return wrappers;
}

/// Returns the places of the locks that a thread has given to a wait. Without such a lock, the wait
/// would only break the rules of its interface.
std::unordered_set<StackHash> places_waited_under(const Survey& survey) {
  std::unordered_set<StackHash> places;
  for (const Arrival& arrival : survey.arrivals) {
    if (arrival.is_waited_under) places.insert(arrival.place);
  }
  return places;
}

class CatalogMaker {
 public:
  explicit CatalogMaker(std::span<const Survey* const> surveys) : wrappers_(wrappers_of(surveys)) {}

  /// Reads one program, and what all of its tests have reached.
  void add_program(const std::string& program, const std::map<std::size_t, const Survey*>& tests) {
    const auto has_fewer = [](const auto& a, const auto& b) {
      return a.second->modules.size() < b.second->modules.size();
    };
    ProgramMap map(
        std::ranges::max_element(tests, has_fewer)->second->modules,
        [&](const SourceLine& frame) { return wrappers_.contains(frame.function); }, indexes_);
    std::map<Key, std::map<std::size_t, bool>> reached;
    for (const auto& [test, survey] : tests) {
      for (const auto& [key, is_concurrent] : keys_of(*survey, map))
        reached[key][test] = is_concurrent;
    }
    for (auto& [key, reaching] : reached) {
      std::optional<Mutant> mutant = map.mutant_at(key.second, key.first);
      if (!mutant) continue;
      Catalog::Entry& entry = entries_[key];
      entry.path = key.first.path;
      entry.builds.emplace(program, std::move(*mutant));
      entry.tests.merge(reaching);
    }
    for (const auto& [source, site] : map.sites()) {
      paths_.insert(source.path);
      if (site.interface != Interface::system_call) sites_.try_emplace(source, site);
    }
    indexes_.erase(program);
  }

  Catalog finish() && {
    Catalog catalog;
    for (auto& [key, entry] : entries_) {
      if (key.second == Operator::drop_lock && waited_under_.contains(key.first)) continue;
      for (auto& [program, mutant] : entry.builds) mutant.file = shortest_name(entry.path, paths_);
      catalog.entries.push_back(std::move(entry));
    }
    for (const auto& [source, site] : sites_) {
      if (reached_.contains(source)) continue;
      catalog.gaps.push_back(
          {source, shortest_name(source.path, paths_) + ':' + std::to_string(source.line),
           site.function, site.interface});
    }
    return catalog;
  }

 private:
  using Key = std::pair<FileLine, Operator>;

  /// Returns the mutants that a test reaches, each with whether another thread is alive then.
  std::map<Key, bool> keys_of(const Survey& survey, ProgramMap& map) {
    const std::unordered_set<StackHash> waited_under = places_waited_under(survey);
    std::map<Key, bool> keys;
    for (const Arrival& arrival : survey.arrivals) {
      const std::optional<SyncSite> site = map.locate(arrival);
      if (!site || (arrival.is_alone && site->interface == Interface::atomic)) continue;
      reached_.insert(site->source);
      if (waited_under.contains(arrival.place)) waited_under_.insert(site->source);
      const Operators operators = operators_for(site->interface, arrival.operators);
      for (std::size_t index = 0; index < kOperatorNames.size(); ++index) {
        const auto mutation = static_cast<Operator>(index);
        if (operators.has(mutation)) keys[{site->source, mutation}] |= !arrival.is_alone;
      }
    }
    for (const FileLine& source : survey.splits) keys[{source, Operator::split_lock}] = true;
    return keys;
  }

  Wrappers::Functions wrappers_;
  ModuleIndexes indexes_;
  std::map<Key, Catalog::Entry> entries_;
  std::map<FileLine, SyncSite> sites_;
  std::set<FileLine> reached_;
  std::set<FileLine> waited_under_;
  std::set<std::string> paths_;
};

Mutant parse_id(const std::string& id) {
  const std::size_t at = id.find('@');
  const std::size_t colon = id.rfind(':');
  Mutant mutant;
  const char* end = id.data() + id.size();
  if (at == std::string::npos || colon == std::string::npos || colon <= at + 1 ||
      std::from_chars(id.data() + colon + 1, end, mutant.line).ptr != end || mutant.line == 0)
    throw Error("a mutant's id reads like drop-lock@queue.hpp:42, and '" + id + "' does not");
  const auto* name = std::ranges::find(kOperatorNames, id.substr(0, at));
  if (name == kOperatorNames.end()) {
    std::string names;
    for (const std::string_view each : kOperatorNames)
      names.append(names.empty() ? "" : ", ").append(each);
    throw Error("there is no operator '" + id.substr(0, at) + "'; choose from " + names);
  }
  mutant.mutation = static_cast<Operator>(name - kOperatorNames.begin());
  mutant.file = id.substr(at + 1, colon - at - 1);
  return mutant;
}

}  // namespace

Catalog make_catalog(std::span<const Survey* const> surveys,
                     const std::function<void(const std::string&)>& on_program) {
  std::map<std::string, std::map<std::size_t, const Survey*>> programs;
  for (std::size_t test = 0; test < surveys.size(); ++test) {
    if (surveys[test] != nullptr && !surveys[test]->modules.empty())
      programs[surveys[test]->modules.front().path][test] = surveys[test];
  }
  CatalogMaker maker(surveys);
  for (const auto& [program, tests] : programs) {
    on_program(program);
    maker.add_program(program, tests);
  }
  return std::move(maker).finish();
}

Mutant find_mutant(const std::string& id, const Survey& survey) {
  const Mutant wanted = parse_id(id);
  const Survey* surveys = &survey;
  const Wrappers::Functions wrappers = wrappers_of({&surveys, 1});
  ModuleIndexes indexes;
  // Other tests may have shown that a function which is a wrapper in this one does more.
  ProgramMap map(
      survey.modules,
      [&](const SourceLine& frame) {
        return wrappers.contains(frame.function) &&
               (frame.line != wanted.line || !is_named(frame.file, wanted.file));
      },
      indexes);
  const std::unordered_set<StackHash> waited_under = places_waited_under(survey);
  bool is_reached = false;
  bool is_allowed = wanted.mutation == Operator::split_lock;
  for (const Arrival& arrival : survey.arrivals) {
    const std::optional<SyncSite> site = map.locate(arrival);
    if (!site || site->source.line != wanted.line || !is_named(site->source.path, wanted.file))
      continue;
    if (wanted.mutation == Operator::drop_lock && waited_under.contains(arrival.place))
      throw Error("there is no mutant " + id + ", since a wait on a condition needs that lock");
    is_reached = true;
    is_allowed |= operators_for(site->interface, arrival.operators).has(wanted.mutation);
  }
  std::map<std::string, std::optional<Mutant>> by_path;
  for (const auto& [source, site] : map.sites()) {
    if (is_named(source.path, wanted.file) && !by_path.contains(source.path))
      by_path[source.path] = map.mutant_at(wanted.mutation, {source.path, wanted.line});
  }
  std::erase_if(by_path, [](const auto& each) { return !each.second; });
  if (by_path.empty() || (is_reached && !is_allowed))
    throw Error("the program has no mutant " + id +
                "; `stressmin mutate --list` has those that it has");
  if (by_path.size() > 1)
    throw Error(id + " may be in " + by_path.begin()->first + " or in " + by_path.rbegin()->first +
                "; give a folder with the file's name");
  Mutant found = std::move(*by_path.begin()->second);
  found.file = wanted.file;
  return found;
}

}  // namespace stressmin
