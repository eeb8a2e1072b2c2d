#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/mutate/mutate.hpp"
#include "cli/session/options.hpp"
#include "cli/suite/suite.hpp"

namespace stressmin {

enum class Command : std::uint8_t {
  record,
  minimize,
  run,
  replay,
  reproduce,
  show,
  tune,
  cluster,
  suite,
  mutate,
  test_program
};
enum class Format : std::uint8_t { text, events, html, perfetto };

/// A whole command line.
struct Options : SessionOptions {
  Command command = Command::record;
  std::string subject;              // the program or the trace
  std::vector<std::string> traces;  // to cluster
  std::vector<std::string> arguments;
  std::optional<std::string> program;
  bool is_launcher = false;  // The program has come after the two dashes.
  SuiteOptions suite;
  MutateOptions mutate;
  std::optional<std::string> mutant;  // the id of the one to search
  bool is_unmutated = false;          // A mutant's trace is retested on the program itself.
  bool json = false;
  bool gdb = false;
  Format format = Format::text;
};

/// Nothing if the user asked for help or the version, which has then been printed. Throws an Error
/// for a wrong command line.
std::optional<Options> parse_options(std::vector<std::string> words);

}  // namespace stressmin
