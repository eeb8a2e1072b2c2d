#include <array>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "explain/report/mutation_files.hpp"
#include "explain/report/mutation_text.hpp"
#include "explain/report/source.hpp"

namespace stressmin {
namespace {

using nlohmann::ordered_json;

/// The files of a report in the schema of mutation-testing-elements.
class ElementFiles {
 public:
  /// Returns the new mutant, which covers all of its line.
  ordered_json& add(const std::string& path, std::uint32_t line, const std::string& id,
                    std::string_view mutator, std::string_view status,
                    const std::string& description) {
    const auto [lines, is_new] = lines_.try_emplace(path);
    ordered_json& file = files_[path];
    if (is_new) {
      lines->second = source_lines(read_source(path));
      std::string source;
      for (const std::string& each : lines->second) source += each + '\n';
      file = {{"language", path.ends_with(".c") ? "c" : "cpp"}, {"source", source}};
    }
    const std::string code = line - 1 < lines->second.size() ? lines->second[line - 1] : "";
    const auto position = [&](std::size_t offset) {
      return ordered_json{{"line", std::max(line, 1U)}, {"column", offset + 1}};
    };
    return file["mutants"].emplace_back(
        ordered_json{{"id", id},
                     {"mutatorName", mutator},
                     {"location",
                      {{"start", position(std::min(code.find_first_not_of(' '), code.size()))},
                       {"end", position(code.size())}}},
                     {"status", status},
                     {"description", description}});
  }

  [[nodiscard]] const ordered_json& files() const { return files_; }

 private:
  ordered_json files_ = ordered_json::object();
  std::map<std::string, std::vector<std::string>> lines_;
};

std::string text_of_object(const ordered_json& object) {
  return object.dump(-1, ' ', true, ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace

void write_mutation_elements(std::ostream& out, const MutationResult& result) {
  constexpr auto kStatuses = std::to_array<std::string_view>(
      {"Killed", "Killed", "Ignored", "Survived", "Ignored", "RuntimeError"});
  ElementFiles files;
  for (const MutantResult& each : result.mutants) {
    ordered_json& added =
        files.add(each.path, each.mutant.line, each.mutant.id(), name_of(each.mutant.mutation),
                  kStatuses.at(static_cast<std::size_t>(each.status)), describe(each));
    added["testsCompleted"] = each.tests;
    if (!each.finding.empty()) added["statusReason"] = each.finding;
  }
  for (const Catalog::Gap& gap : result.gaps)
    files.add(gap.source.path, gap.source.line, "unreached@" + gap.location, "unreached",
              "NoCoverage", describe(gap));
  // The schema wants thresholds for its colours, and these are Stryker's defaults.
  out << text_of_object({{"schemaVersion", "1"},
                         {"thresholds", {{"high", 80}, {"low", 60}}},
                         {"framework", {{"name", "stressmin"}}},
                         {"files", files.files()}});
}

std::string to_json(const MutationResult& result, std::span<const std::string> warnings) {
  ordered_json object = {{"runs", result.effort.runs},
                         {"seconds", std::round(result.effort.seconds * 1000) / 1000},
                         {"seed", result.seed},
                         {"interrupted", result.was_interrupted},
                         {"score", nullptr},
                         {"mutants", ordered_json::array()},
                         {"unreached", ordered_json::array()},
                         {"left_out", ordered_json::array()}};
  if (const std::optional<double> score = result.score()) object["score"] = *score;
  if (!result.page.empty()) object["page"] = result.page;
  for (const MutantResult& each : result.mutants) {
    ordered_json& added =
        object["mutants"].emplace_back(ordered_json{{"id", each.mutant.id()},
                                                    {"operator", name_of(each.mutant.mutation)},
                                                    {"location", each.mutant.location()},
                                                    {"function", each.mutant.function},
                                                    {"status", name_of(each.status)},
                                                    {"runs", each.runs},
                                                    {"steps", each.steps}});
    if (!each.test.empty()) added["test"] = each.test;
    if (!each.trace.empty()) added["trace"] = each.trace;
    if (!each.finding.empty()) added["message"] = each.finding;
  }
  for (const Catalog::Gap& gap : result.gaps)
    object["unreached"].push_back({{"location", gap.location}, {"function", gap.function}});
  for (const auto& [name, reason] : result.left_out)
    object["left_out"].push_back({{"test", name}, {"reason", reason}});
  for (const std::string& warning : warnings) object["warnings"].push_back(warning);
  return text_of_object(object);
}

}  // namespace stressmin
