#pragma once

#include <cstdint>
#include <vector>

#include "search/fuzzer/corpus.hpp"
#include "trace/run.hpp"

namespace stressmin {

/// A place of one build, in terms that outlast a rebuild.
struct SourcePlace {
  std::uint64_t family = 0;  // a hash of the kind of step and of the functions that it is made in
  std::uint32_t line = 0;
  LocationId location_id = LocationId::none;

  auto operator<=>(const SourcePlace&) const = default;
};

/// Returns the places of an annotated run, sorted.
std::vector<SourcePlace> source_places_of(const Run& run);

/// Gives a corpus of an `old` build the places that correspond in the `present` one. A hold or a
/// behaviour at a place that is not in both is dropped.
void carry_over(Corpus& corpus, const std::vector<SourcePlace>& old,
                const std::vector<SourcePlace>& present);

}  // namespace stressmin
