#pragma once

#include <optional>
#include <ostream>
#include <string>

#include "explain/report/room.hpp"
#include "trace/trace.hpp"

namespace stressmin {

struct TextStyle {
  std::optional<std::size_t> width;  // of the terminal; without one, sentences are not broken
  bool colour = false;
};

enum class Tone : std::uint8_t { plain, strong, faint, alarm, marked };

/// Writes text that may be the user's, broken to fit the terminal.
void write_prose(std::ostream& out, const std::string& text, const TextStyle& style,
                 Tone tone = Tone::plain);

/// What a command spent.
struct Effort {
  std::uint64_t runs = 0;
  double seconds = 0;
};

/// Returns text such as "74 runs, 0.08 s"
std::string describe(const Effort& effort);

/// The failure, and the size of the test.
void write_headline(std::ostream& out, const Trace& trace, const TextStyle& style,
                    std::optional<Effort> effort);

/// The end of what the failing run printed.
void write_output(std::ostream& out, const Run& run, const TextStyle& style, const Room& room = {});

/// The whole report. `path` is where the trace is stored.
void write_text(std::ostream& out, const Trace& trace, const std::string& path,
                const TextStyle& style, std::optional<Effort> effort = {});

/// One line for each event, with tabs between its fields.
void write_events(std::ostream& out, const Run& run);

}  // namespace stressmin
