#pragma once

#include <ostream>
#include <string>

#include "explain/report/mutation_result.hpp"

namespace stressmin {

std::string_view name_of(MutantStatus status);

/// Returns text such as "the tests pass without this lock, in Queue::size (18,200 runs of 3
/// tests)".
std::string describe(const MutantResult& result);

/// Returns text such as "no test with threads takes this lock, in Queue::clear".
std::string describe(const Catalog::Gap& gap);

/// Returns text such as "41 mutants: 33 killed, 6 seen only as a race, 2 survived. Score 95%."
std::string describe_totals(const MutationResult& result);

/// Writes what the tests miss, in the form of a compiler's warnings, and then the totals. Of a mere
/// list it writes the ids.
void write_mutation(std::ostream& out, const MutationResult& result);

}  // namespace stressmin
