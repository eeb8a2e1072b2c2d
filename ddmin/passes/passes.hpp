#pragma once

#include "ddmin/reducer.hpp"

// The reduction passes. Each offers the reducer candidates of one kind. reduce.cpp has their
// order.

namespace stressmin {

// removal.cpp
void remove_threads(Reducer& reducer);
void remove_calls(Reducer& reducer);
void remove_late_calls(Reducer& reducer);
void remove_call_pairs(Reducer& reducer);
void remove_thread_pairs(Reducer& reducer);
void remove_at_random(Reducer& reducer, std::uint64_t candidates, std::uint64_t seed);

// moves.cpp
void move_calls_to_prefix(Reducer& reducer);
void move_calls_to_observers(Reducer& reducer);
void merge_threads(Reducer& reducer);

// picks.cpp
void lower_picks(Reducer& reducer);
void redraw_picks(Reducer& reducer);

// preemptions.cpp
void remove_preemptions(Reducer& reducer);
void remove_choices(Reducer& reducer);
void search_fewer_preemptions(Reducer& reducer);

// weak_choices.cpp
void replay_in_stronger_model(Reducer& reducer);
void remove_weak_choices(Reducer& reducer);
void search_stronger_model(Reducer& reducer);
void search_fewer_weak_choices(Reducer& reducer);

// exhaustive.cpp
void exhaust_fewer_calls(Reducer& reducer);
void exhaust_fewer_preemptions(Reducer& reducer);

// restart.cpp
void restart_with_less(Reducer& reducer);

// walk.cpp
void walk_to_fewer_preemptions(Reducer& reducer);

// holds.cpp
void build_holds(Reducer& reducer);

/// Returns the edits that each give all of one thread's calls to another thread or to the prefix.
std::vector<Edit> thread_merges(const TestCase& test_case);

}  // namespace stressmin
