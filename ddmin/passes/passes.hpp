#pragma once

#include "ddmin/reducer.hpp"

// The reduction passes. Each offers the reducer candidates of one kind, until it has no more or
// must stop. reduce.cpp has their order.

namespace stressmin {

// bulk.cpp
void remove_in_bulk(Reducer& reducer);

// stall.cpp
void lower_stall(Reducer& reducer);

// no_return.cpp
void find_point_of_no_return(Reducer& reducer);

// holds.cpp
void narrow_places(Reducer& reducer);
void build_holds(Reducer& reducer);

// removal.cpp
void remove_threads(Reducer& reducer);
void remove_calls(Reducer& reducer);
void remove_pairs(Reducer& reducer);
void remove_at_random(Reducer& reducer, std::uint64_t candidates, std::uint64_t seed);

// preemptions.cpp
void remove_preemptions(Reducer& reducer);

// moves.cpp
void move_calls(Reducer& reducer);

// picks.cpp
void lower_picks(Reducer& reducer);
void redraw_picks(Reducer& reducer);

// weak_choices.cpp
void remove_weak_choices(Reducer& reducer);

// restart.cpp
void restart_with_less(Reducer& reducer);

// walk.cpp
void walk_to_fewer_preemptions(Reducer& reducer);

// exhaustive.cpp
void prove_minimal(Reducer& reducer);

/// Returns the edits that each give all of one thread's calls to another thread or to the prefix.
std::vector<Edit> thread_merges(const TestCase& test_case);

}  // namespace stressmin
