#include "cli/manual.hpp"

#include <fmt/format.h>

#include <sstream>

#include "cli/compiler_help.hpp"
#include "os/files.hpp"

namespace stressmin {
namespace {

/// The sign before the text keeps a dot or an apostrophe at its beginning from being a request.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    escaped += letter == '-' ? "\\-" : letter == '\\' ? "\\e" : std::string(1, letter);
  }
  return escaped;
}

std::string heading_of_page(std::string_view names, std::string_view purpose) {
  return fmt::format(".TH {} 1 \"\" \"stressmin {}\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n",
                     CLI::detail::to_lower(std::string(names.substr(0, names.find(',')))),
                     STRESSMIN_VERSION, names, roff(purpose));
}

std::string paragraphs_of(const std::string& text) {
  std::string paragraphs;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) paragraphs += ".PP\n" + roff(line) + '\n';
  return paragraphs;
}

std::string section_on(const CLI::App& command) {
  std::string usage = "stressmin " + command.get_name();
  std::string options;
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr() || option->get_group().empty()) continue;
    const bool is_operand = option->get_positional();
    if (is_operand) usage += ' ' + option->get_name();
    const bool has_value = !is_operand && option->get_items_expected_max() > 0;
    options += fmt::format(
        ".TP\n\\fB{}\\fR {}\n{}\n", roff(option->get_name(is_operand, !is_operand)),
        roff(has_value ? option->get_type_name() : ""), roff(option->get_description()));
  }
  return fmt::format(".SS {}\n{}{}{}", roff(usage + " [options]"),
                     paragraphs_of(command.get_description()), options,
                     paragraphs_of(command.get_footer()));
}

}  // namespace

void write_manual_pages(const CLI::App& app, const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory);
  std::string page = heading_of_page("stressmin", app.get_description()) +
                     ".SH SYNOPSIS\n.B stressmin\n.I COMMAND\n[options]\n.SH DESCRIPTION\n" +
                     paragraphs_of(app.get_footer()) + ".SH COMMANDS\n";
  for (const CLI::App* command : app.get_subcommands({})) {
    if (!command->get_group().empty()) page += section_on(*command);
  }
  write_file(directory / "stressmin.1", page + ".SH SEE ALSO\n.BR stressmin\\-cc (1)\n");

  page =
      heading_of_page("stressmin-cc, stressmin-c++", kPurposeOfTheWrappers) + ".SH DESCRIPTION\n";
  for (const std::string_view text : kHelpOfTheWrappers) page += paragraphs_of(std::string(text));
  for (const char* name : {"stressmin-cc.1", "stressmin-c++.1"})
    write_file(directory / name, page + ".SH SEE ALSO\n.BR stressmin (1)\n");
}

}  // namespace stressmin
