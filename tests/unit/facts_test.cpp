// What is said of a failing run without any experiment.

#include <gtest/gtest.h>

#include "explain/cause/cause.hpp"
#include "explain/report/cause_text.hpp"
#include "tests/unit/written_run.hpp"

namespace stressmin::testing::facts {
namespace {

using enum EventKind;

std::string facts_of(const Run& run) {
  const Cause cause = state_facts(run);
  EXPECT_EQ(describe_check(cause), "");
  return explain(run, cause);
}

::testing::AssertionResult begins(const std::string& text, const std::string& start) {
  return text.starts_with(start) ? ::testing::AssertionSuccess()
                                 : ::testing::AssertionFailure() << text;
}

/// Thread 1 has found `ready` false, and waits.
WrittenRun with_a_waiter(std::uint32_t threads = 2) {
  WrittenRun run(threads);
  run.in(1).step(lock, "mutex", "take:10").step(read, "ready", "take:11");
  run.wait("changed", "mutex", "take:11").stays(1, wait, "changed", "take:11");
  return run;
}

TEST(Facts, AStoreThatUndoesAnUpdateIsALostUpdate) {
  WrittenRun run(2);
  run.in(1).step(atomic_load, "count", "add:3 main::<lambda>:9");
  run.preempted_by(2).step(atomic_update, "count", "reset:6", 1);
  run.in(1).step(atomic_store, "count", "add:3 main::<lambda>:9", 1);
  EXPECT_EQ(
      facts_of(run.fails("main::<lambda>:10")),
      "Lost update. In this run, thread 2's update of count (a.cpp:6, in reset) falls between "
      "thread 1's load (a.cpp:3) and its store (a.cpp:3), both inside add.");
}

TEST(Facts, ALockIsMissingFromTheCallerOfAHelperThatOthersCallWithIt) {
  WrittenRun run(2);
  run.in(1).step(read, "head", "unlink:3 cancel:20");
  run.preempted_by(2).step(lock, "mutex", "pop:10").step(read, "head", "pop:11");
  run.step(write, "head", "unlink:4 pop:12", 1).step(unlock, "mutex", "pop:13");
  run.in(1).step(write, "head", "unlink:4 cancel:20", 2);
  EXPECT_TRUE(
      begins(facts_of(run.fails("cancel:21")),
             "Lost update. cancel reads head (a.cpp:20) without mutex, which guards it at 2 "
             "other places."));
}

TEST(Facts, TheThreadThatLacksTheLockIsBlamedAndNotTheOneThatIsPreempted) {
  WrittenRun run(2);
  run.in(1).step(lock, "mutex", "move:10").step(write, "left", "move:11", 1);
  run.preempted_by(2).step(read, "left", "sum:20", 1).step(read, "right", "sum:20");
  run.in(1).step(write, "right", "move:12", 1).step(unlock, "mutex", "move:13");
  EXPECT_TRUE(begins(facts_of(run.in(2).fails("check:30")),
                     "Missing lock. sum reads left (a.cpp:20) without mutex"));
}

TEST(Facts, MemoryThatASpinLockOrdersLacksNoLock) {
  WrittenRun run(2);
  run.in(1).step(read, "count", "add:3").step(atomic_store, "busy", "add:4");
  run.preempted_by(2).step(atomic_update, "busy", "add:2", 1).step(write, "count", "add:6", 1);
  run.step(atomic_store, "busy", "add:7");
  run.in(1).step(atomic_update, "busy", "add:5", 1).step(write, "count", "add:6", 1);
  EXPECT_EQ(facts_of(run.fails("add:8")).find(" lock"), std::string::npos);
}

TEST(Facts, AWriteUnderASharedLockIsNamed) {
  WrittenRun run(2);
  run.in(1).step(lock_shared, "table", "get:10").step(read, "hits", "get:11");
  run.preempted_by(2).step(lock_shared, "table", "get:10").step(write, "hits", "get:11", 1);
  run.in(1).step(write, "hits", "get:11", 1);
  EXPECT_TRUE(begins(facts_of(run.fails("get:12")),
                     "Write under a shared lock. get writes hits (a.cpp:11) under table, which it "
                     "holds only shared."));
}

TEST(Facts, ALockThatIsLetGoBetweenACheckAndItsActIsNamed) {
  WrittenRun run(2);
  run.in(1).step(lock, "mutex", "pop:10").step(read, "size", "pop:11", 1);
  run.step(unlock, "mutex", "pop:12");
  run.preempted_by(2).step(lock, "mutex", "clear:20").step(write, "size", "clear:21");
  run.step(write, "top", "clear:22", 1).step(unlock, "mutex", "clear:23");
  run.in(1).step(lock, "mutex", "pop:13").step(write, "top", "pop:14");
  EXPECT_TRUE(begins(facts_of(run.fails("pop:14")),
                     "Check then act. pop checks size (a.cpp:11), lets go of mutex (a.cpp:12), and "
                     "then acts (a.cpp:14)."));
}

TEST(Facts, AFlagThatIsSetBehindAWaiterLacksItsMutex) {
  WrittenRun run(2);
  run.in(1).step(lock, "mutex", "work:10").step(atomic_load, "closing", "work:11");
  run.preempted_by(2).step(atomic_store, "closing", "close:20", 1);
  run.step(notify_all, "wake", "close:21");
  run.in(1).wait("wake", "mutex", "work:11").stays(1, wait, "wake", "work:11");
  EXPECT_TRUE(
      begins(facts_of(run.run), "Lost wake-up. close writes closing (a.cpp:20) without mutex"));
}

TEST(Facts, ANotifyIsMissingFromTheFunctionThatMakesTheChange) {
  WrittenRun run = with_a_waiter();
  run.in(2).step(lock, "mutex", "put:20").step(write, "ready", "put:21", 1);
  run.step(unlock, "mutex", "put:22");
  EXPECT_EQ(facts_of(run.run),
            "Lost wake-up. put changes ready (a.cpp:21) and does not notify changed. So thread 1 "
            "sleeps on in take (a.cpp:11).");
}

TEST(Facts, ANotifyIsMissingFromTheConditionClassThatWasCalledForIt) {
  WrittenRun run(2);
  run.in(1)
      .step(lock, "mutex", "Gate::pass:10")
      .step(atomic_update, "sleepers", "Signal::wait:2 Gate::pass:11", 1);
  run.step(read, "is_open", "Gate::pass:11").wait("cv", "mutex", "Signal::wait:3 Gate::pass:11");
  run.stays(1, wait, "cv", "Signal::wait:3 Gate::pass:11");
  run.in(2).step(lock, "mutex", "Gate::open:20").step(write, "is_open", "Gate::open:21", 1);
  run.step(atomic_load, "sleepers", "Signal::wake:6 Gate::open:22", 1);
  EXPECT_TRUE(begins(facts_of(run.run),
                     "Lost wake-up. Gate::open changes is_open (a.cpp:21) and calls Signal::wake, "
                     "which does not notify cv."));
}

TEST(Facts, ALockThatACalleeHasLetGoOfIsTracedToIt) {
  WrittenRun run(2);
  run.in(1)
      .step(lock, "mutex", "loop:10")
      .step(read, "stop", "loop:11")
      .step(atomic_load, "timeout", "poll:3 loop:12");
  run.step(unlock, "mutex", "poll:4 loop:12").step(read, "count", "loop:13");
  run.preempted_by(2).step(lock, "mutex", "add:20").step(write, "count", "add:21", 1);
  run.in(1).step(write, "count", "loop:13", 1);
  EXPECT_TRUE(
      begins(facts_of(run.fails("loop:14")),
             "Lost update. loop reads count (a.cpp:13) without mutex, which poll has let go of"));
}

TEST(Facts, ANotifyMayComeBeforeItsChange) {
  WrittenRun run(2);
  run.in(2).step(notify, "changed", "put:19", kNone);
  run.in(1).step(lock, "mutex", "take:10").step(read, "ready", "take:11");
  run.wait("changed", "mutex", "take:11").stays(1, wait, "changed", "take:11");
  run.in(2).step(lock, "mutex", "put:20").step(write, "ready", "put:21", 1);
  EXPECT_TRUE(begins(facts_of(run.run),
                     "Lost wake-up. put notifies changed (a.cpp:19) before it changes ready "
                     "(a.cpp:21), and not after."));
}

TEST(Facts, AnotherWaiterMayTakeTheWakeUp) {
  WrittenRun run = with_a_waiter(3);
  run.in(3).step(lock, "mutex", "drain:30").wait("changed", "mutex", "drain:31");
  run.in(2).step(lock, "mutex", "put:20").step(write, "ready", "put:21", 1);
  run.step(notify, "changed", "put:22", 3).step(unlock, "mutex", "put:23");
  EXPECT_TRUE(begins(facts_of(run.run),
                     "Lost wake-up. put notifies changed (a.cpp:22), and another waiter, thread 3 "
                     "(a.cpp:31), takes the wake-up."));
}

TEST(Facts, AWaiterWhoseConditionIsAsItWasHasLostNoWakeUp) {
  WrittenRun run = with_a_waiter();
  run.in(2).step(write, "ready", "put:21", 1).step(write, "ready", "undo:25");
  EXPECT_EQ(
      facts_of(run.run),
      "Thread 1 waits after it has read ready in take (a.cpp:11). undo is the last to write it "
      "(a.cpp:25), and leaves 0.");
}

TEST(Facts, ATimeoutMayBeOwedToTheLostWakeUpOfAnotherThread) {
  WrittenRun run(1);
  run.in(1).step(lock, "mutex", "take:10").step(read, "ready", "take:11");
  run.wait("changed", "mutex", "take:11");
  run.in(0).step(lock, "mutex", "put:20 main:30").step(write, "ready", "put:21 main:30", 1);
  run.step(unlock, "mutex", "put:22 main:30").step(lock, "own", "main:31");
  run.wait("done", "own", "main:32").step(timeout, "done", "main:32");
  EXPECT_EQ(facts_of(run.fails("main:33")),
            "Lost wake-up. put changes ready (a.cpp:21) and does not notify changed. So thread 1 "
            "sleeps on in take (a.cpp:11).");
}

TEST(Facts, ASemaphoreOfCppThatNobodyPostsIsAboutWhatItsWaiterHasRead) {
  WrittenRun run(2);
  run.in(1).step(read, "queue", "work:10").step(wait, "ready", "work:11");
  run.run.events.back().size = 4;
  run.run.call_stacks.back().library = {{"std::counting_semaphore::acquire", "semaphore", 74}};
  run.stays(1, wait, "ready", "work:11");
  run.in(2).step(write, "queue", "put:21", 1);
  EXPECT_EQ(facts_of(run.run),
            "Lost wake-up. put changes queue (a.cpp:21) and does not post ready. So thread 1 "
            "sleeps on in work (a.cpp:11).");
}

TEST(Facts, AnIdleWorkerIsNotWhatAHangIsAbout) {
  WrittenRun run(2);
  run.in(1).step(lock, "own", "work:20").step(write, "done", "work:20", 1);
  run.step(unlock, "own", "work:20");
  run.in(2).step(lock, "own", "finish:40").step(read, "done", "finish:41", 1);
  run.wait("idle", "own", "finish:41").stays(2, wait, "idle", "finish:41");
  run.in(1).step(lock, "mutex", "work:21").step(write, "jobs", "work:22");
  run.step(read, "jobs", "work:23");
  run.wait("changed", "mutex", "work:23").stays(1, wait, "changed", "work:23");
  EXPECT_TRUE(begins(facts_of(run.run), "Thread 2 waits after it has read done in finish"));
}

TEST(Facts, AWaitIsBlamedOnlyIfItsConditionIsNotTestedAgain) {
  for (const bool tests_again : {false, true}) {
    WrittenRun run(2);
    run.in(1).step(lock, "mutex", "join:10").step(read, "left", "join:11", 2);
    run.wait("idle", "mutex", "join:11");
    run.in(2).step(write, "left", "work:20", 1).step(notify, "idle", "work:21", 1);
    run.in(1).step(reenter, "mutex", "join:11");
    if (tests_again) run.step(read, "left", "join:11", 1);
    run.step(unlock, "mutex", "join:12").step(read, "sum", "main:30");
    EXPECT_EQ(facts_of(run.fails("main:30")) ==
                  "Wait without a loop. join wakes from its wait on idle (a.cpp:11) and does not "
                  "test left (a.cpp:11) again.",
              !tests_again);
  }
}

TEST(Facts, ACycleMayPassThroughAJoin) {
  WrittenRun run(1);
  run.in(0).step(lock, "mutex", "stop:10").step(write, "done", "stop:11", 1);
  run.stays(1, lock, "mutex", "work:20", 0).stays(0, join, "", "stop:12", 1);
  EXPECT_EQ(facts_of(run.run),
            "Cycle of waits. stop joins a thread (a.cpp:12) while it holds mutex (a.cpp:10), which "
            "thread 1 needs in work (a.cpp:20).");
}

TEST(Facts, AThreadThatEndsWithALockHasForgottenIt) {
  WrittenRun run(2);
  run.in(1).step(lock, "mutex", "find:10").step(write, "hits", "find:11", 1);
  run.stays(2, lock, "mutex", "add:20", 1);
  EXPECT_TRUE(begins(facts_of(run.run), "Missing unlock. find takes mutex (a.cpp:10) and"));
}

TEST(Facts, APermitThatIsNotGivenBackIsAMissingPost) {
  WrittenRun run(2);
  run.in(1).step(acquire, "slots", "job:10").step(release, "slots", "job:14");
  run.in(2).step(acquire, "slots", "job:10").step(read, "busy", "job:11");
  run.stays(1, acquire, "slots", "job:10");
  EXPECT_TRUE(
      begins(facts_of(run.run), "Missing post. job takes slots (a.cpp:10) and does not post"));
}

TEST(Facts, ATestThatAlwaysFailsIsNotBlamedOnARaceThatItsCheckDoesNotRead) {
  for (const std::string checked : {"count", "total"}) {
    WrittenRun run(2);
    run.in(1).step(read, "count", "add:3");
    run.preempted_by(2).step(write, "count", "add:4", 1).step(write, "total", "sum:8", 1);
    run.in(1).step(write, "count", "add:4", 1);
    run.in(0).step(read, checked, "main:20", 1);
    EXPECT_EQ(state_facts(run.fails("main:20"), true).orderings.empty(), checked == "total");
  }
}

TEST(Facts, WorkersThatQueueUpForOneWaitAreNoCycle) {
  for (const std::string caller : {"work:30", "stop:40"}) {
    WrittenRun run(2);
    run.in(1).step(lock, "turn", "get:10 work:30").step(lock, "mutex", "get:11 work:30");
    run.wait("filled", "mutex", "get:12 work:30").stays(1, wait, "filled", "get:12 work:30");
    run.stays(2, lock, "turn", "get:10 " + caller, 1);
    EXPECT_EQ(facts_of(run.run).starts_with("Cycle of waits."), caller == "stop:40");
  }
}

TEST(Facts, OfTwoLocksThatAreAlwaysHeldTheInnerOneIsTheGuard) {
  WrittenRun run(2);
  run.address_of("outer");
  run.in(1).step(read, "tail", "put:20");
  run.preempted_by(2).step(lock, "outer", "get:10").step(lock, "inner", "get:11");
  run.step(write, "tail", "get:12", 1).step(unlock, "inner", "get:13");
  run.in(1).step(write, "tail", "put:21", 2);
  EXPECT_TRUE(begins(facts_of(run.fails("put:22")),
                     "Lost update. put reads tail (a.cpp:20) without inner,"));
}

TEST(Facts, AThreadThatIsStillInsideItsFunctionMayYetNotify) {
  WrittenRun run = with_a_waiter(3);
  run.in(2).step(lock, "own", "work:30").step(read, "stops", "work:31");
  run.wait("woken", "own", "work:31").stays(2, wait, "woken", "work:31");
  run.in(3).step(write, "ready", "finish:40 main:50", 1);
  run.step(write, "stops", "stop:20 finish:41 main:50", 1).step(read, "pool", "finish:42 main:50");
  EXPECT_TRUE(begins(facts_of(run.run), "Lost wake-up. stop changes stops"));
}

TEST(Facts, ACompareExchangeThatFailsIsNoMistake) {
  WrittenRun run(2);
  run.in(1).step(atomic_load, "top", "steal:10");
  run.preempted_by(2).step(atomic_update, "top", "steal:11", 1);
  run.in(1).step(atomic_update, "top", "steal:11", 1);
  run.run.events.back().flags |= kFailed;
  EXPECT_TRUE(state_facts(run.fails("main:20")).orderings.empty());
}

TEST(Facts, TheGuardIsTheLockOfMostSectionsAndNotOfMostLines) {
  WrittenRun run(2);
  run.in(2)
      .step(lock, "mutex", "get:30")
      .step(read, "sum", "get:31")
      .step(unlock, "mutex", "get:32");
  run.in(1).step(lock, "log", "take:10").step(read, "sum", "take:11").step(read, "sum", "take:12");
  run.preempted_by(2).step(lock, "mutex", "add:20").step(write, "sum", "add:21", 1);
  run.in(1).step(write, "sum", "take:13", 2);
  EXPECT_TRUE(begins(facts_of(run.fails("take:14")),
                     "Lost update. take reads sum (a.cpp:12) under log and not mutex,"));
}

TEST(Facts, ThreadsMaySpinForEachOther) {
  WrittenRun run(2);
  run.in(1).step(atomic_store, "mine", "enter:10", 1);
  run.in(2).step(atomic_store, "yours", "enter:10", 1).step(atomic_load, "mine", "enter:11", 1);
  run.in(1).step(atomic_load, "yours", "enter:11", 1);
  run.stays(1, atomic_load, "yours", "enter:11").stays(2, atomic_load, "mine", "enter:11");
  EXPECT_TRUE(begins(facts_of(run.run), "Cycle of waits. enter spins on yours (a.cpp:11) until"));
}

TEST(Facts, ASmallNumberThatComesBackIsAnABAIfMoreHasChanged) {
  WrittenRun run(2);
  run.in(1).step(atomic_load, "head", "pop:10", 1).step(atomic_load, "next", "pop:11", 2);
  run.preempted_by(2).step(atomic_update, "head", "pop:12", 2);
  run.step(atomic_store, "next", "push:20", 3).step(atomic_update, "head", "push:21", 1);
  run.in(1).step(atomic_update, "head", "pop:12", 2);
  EXPECT_TRUE(begins(facts_of(run.fails("main:30")),
                     "ABA. In this run, head changes (a.cpp:12) and comes back (a.cpp:21)"));
}

TEST(Facts, AUseAfterFreeNamesTheFreeTheUseAndTheLastCheck) {
  WrittenRun run(1);
  run.in(1).step(atomic_update, "group", "done:10");
  run.preempted_by(0).step(free, "group", "main:30", 64);
  run.in(1).step(lock, "group", "done:11").fails("done:11");
  run.run.failure->kind = FailureKind::memory;
  EXPECT_EQ(
      facts_of(run.run),
      "Use after free. In this run, the main thread frees group (a.cpp:30, in main) while done, "
      "after its update of group (a.cpp:10), is still to lock group (a.cpp:11).");
}

TEST(Facts, EveryFailureHasASentence) {
  WrittenRun run(1);
  EXPECT_TRUE(begins(facts_of(run.fails("main:3")), "The main thread fails in main (a.cpp:3)"));
}

}  // namespace
}  // namespace stressmin::testing::facts
