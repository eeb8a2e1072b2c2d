#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "cli/settings.hpp"
#include "ddmin/minimize.hpp"
#include "explore/planners/planner.hpp"

namespace stressmin {

enum class Command : std::uint8_t {
  record,
  minimize,
  run,
  replay,
  show,
  tune,
  cluster,
  test_program
};
enum class Format : std::uint8_t { text, events, html, perfetto };

struct Options {
  Command command = Command::record;
  std::string subject;              // the program or the trace
  std::vector<std::string> traces;  // to cluster
  std::vector<std::string> arguments;
  std::optional<std::string> output;
  std::optional<std::string> program;
  std::optional<std::string> test;
  std::optional<std::string> check;  // the stressmin::check that has started this command
  bool json = false;
  bool gdb = false;

  std::optional<std::uint64_t> seed;
  std::optional<std::uint64_t> runs;
  std::optional<std::chrono::nanoseconds> time;
  std::optional<std::chrono::nanoseconds> minimize_time;
  std::uint32_t jobs = 1;
  Liberties liberties;
  Limits limits;
  std::string_view strategy = all_strategies().front().name;
  std::optional<std::uint32_t> preemptions;
  Shard shard;
  std::optional<Shape> shape;
  bool keeps_going = false;
  bool wants_suspicions = false;
  Settings settings;
  Gauges gauges;
  bool ends_at_saturation = false;
  std::optional<std::string> coverage_page;
  std::optional<std::string> coverage_tasks;

  Algorithm algorithm = Algorithm::full;
  std::uint32_t lookahead = kDefaultLookahead;
  Format format = Format::text;
};

/// Nothing if the user asked for help or the version, which has then been printed. Throws an Error
/// for a wrong command line.
std::optional<Options> parse_options(std::vector<std::string> words);

}  // namespace stressmin
