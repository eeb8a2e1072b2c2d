#pragma once

#include <ostream>
#include <span>
#include <string>

#include "explain/report/mutation_result.hpp"

namespace stressmin {

/// Writes one page with the source of every file that has a mutant or a gap, and those marked.
void write_mutation_page(std::ostream& out, const MutationResult& result);

/// Writes the report in the schema of mutation-testing-elements, which Mull and Stryker use too.
void write_mutation_elements(std::ostream& out, const MutationResult& result);

/// Returns the object that --json prints.
std::string to_json(const MutationResult& result, std::span<const std::string> warnings);

}  // namespace stressmin
