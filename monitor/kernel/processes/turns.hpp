#pragma once

#include <csignal>
#include <cstdint>

#include "monitor/kernel/processes/table.hpp"
#include "monitor/kernel/system_call.hpp"

// The processes of a run take turns, and share one virtual time.
//
// A process keeps its turn until none of its threads can run. The turn then goes round. When every
// process has looked in vain, time jumps to the nearest deadline of any of them, or the run hangs.
// So the order between processes is fixed, and a run stays a function of its plan.
//
// Each process has an engine of its own. One is *searched*: it follows the plan and is recorded,
// and harness/worker/children.cpp joins their outcomes. A program that links the runtime looks for
// a server among its ancestors when it starts, so nothing has to be passed in the environment.
//
// A program without the runtime takes no turns. While one is alive, time passes for real.

namespace stressmin::kernel {

bool is_child();
std::uint32_t own_number();

/// Returns this process's entry, and makes the table ready on a run's first call.
Process& own_process();

/// These translate between the ids that the test sees and the kernel's.
pid_t real_id_of(pid_t id);
pid_t visible_id_of(pid_t id);

/// Claims an entry for a process that is about to start, or that joins the run.
Process& claim_process();

/// Makes the entry this process's own, and waits for its first turn.
void enter_as(Process& process);

/// Hands the turn on for good, as this process ends or becomes another program.
void leave_as(Process::State state);

/// Lets the other processes run, and time pass, until a thread of this one can go on or `deadline`
/// may be reached. A process that `spins` goes on once another has run. Returns false if nothing
/// can ever change.
bool await_turn(Instant deadline, bool spins);

/// Lets each other process that can run have one turn.
void give_turn();

/// A busy process calls this often. Now and then it lets the others run, and looks outside.
void share_processor();

/// Sends a signal to the other processes that `id` stands for in `kill`.
long signal_other_processes(pid_t id, const siginfo_t& info);

/// If another process has the turn, sends the real signal to that one and returns true.
bool pass_on_to_running_process(int signal);

/// Ends all other processes of the run, which the first one or its server calls.
void end_other_processes();

}  // namespace stressmin::kernel
