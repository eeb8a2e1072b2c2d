#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>

namespace stressmin {

/// Writes the manual pages of the command and of the wrappers, from the texts of their --help.
void write_manual_pages(const CLI::App& app, const std::filesystem::path& directory);

}  // namespace stressmin
