// Each metric against the tasks that its definition gives for one tiny trace.

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "search/analysis/coverage/metrics.hpp"

namespace stressmin {
namespace {

using Parts = std::array<std::uint64_t, 4>;
using Tasks = std::set<Parts>;

constexpr std::uint64_t kX = 0x100;
constexpr std::uint64_t kOuter = 0x200;
constexpr std::uint64_t kInner = 0x300;
constexpr std::uint64_t kSignal = 0x400;

class TinyTrace : public ::testing::Test {
 protected:
  TinyTrace() {
    log_.clear();
    run_.begin_run();
    run_.add_origin({Origin::Kind::global, 0, 0x1000});
    for (int i = 0; i < 3; ++i) log_.add_thread(ThreadKey::main);
  }

  /// The places are numbers. Thread 2 comes to the outer lock while thread 1 has it, and its last
  /// write races with thread 1's last read.
  void play() {
    act(0, 1, EventKind::spawn, 0, 1);
    act(0, 2, EventKind::spawn, 0, 2);
    act(1, 0, EventKind::start);
    act(1, 10, EventKind::lock, kOuter);
    act(1, 11, EventKind::write, kX);
    act(2, 0, EventKind::start);
    act(1, 12, EventKind::unlock, kOuter);
    act(2, 20, EventKind::lock, kOuter);
    act(2, 21, EventKind::lock, kInner);
    act(2, 22, EventKind::read, kX);
    act(2, 23, EventKind::unlock, kInner);
    act(2, 24, EventKind::unlock, kOuter);
    const Time first = act(1, 13, EventKind::read, kX);
    const Time second = act(2, 25, EventKind::write, kX);
    act(0, 3, EventKind::join, 0, 2);
    act(0, 4, EventKind::read, kX);
    const std::array race = {first, second};
    run_.end_run({&race, 1});
  }

  Time act(ThreadIndex thread, std::uint32_t number, EventKind kind, std::uint64_t address = 0,
           ThreadIndex peer = kNone) {
    AnalysisEvent incoming{{.address = address,
                            .size = accesses_memory(kind) ? 4U : 0U,
                            .stack_hash = StackHash{number},
                            .kind = kind}};
    incoming.thread = thread;
    incoming.peer = peer;
    const IndexedEvent& event = log_.add(incoming);
    run_.add(event);
    times_[number] = event.time;
    return event.time;
  }

  Name object(std::uint32_t number) { return run_.object_of(log_[times_.at(number)]); }
  Name thread(std::uint32_t number) { return run_.thread_of(log_[times_.at(number)]); }
  static std::uint64_t set(std::vector<Name> members) { return name_of_set(members); }
  static std::uint64_t of(auto value) { return static_cast<std::uint64_t>(value); }

  Tasks tasks(Measure* measure) {
    Tasks found;
    measure(run_, [&](const Task& task) {
      found.insert(task.parts);
      whole_[task.parts] = task;
    });
    return found;
  }

  EventLog log_;
  FinishedRun run_{log_};
  std::map<std::uint32_t, Time> times_;
  std::map<Parts, Task> whole_;
};

using ThreadPair = std::array<Name, 2>;

TEST_F(TinyTrace, ConcurPairs) {
  play();
  EXPECT_EQ(tasks(measure_concur_pairs), (Tasks{{10, 11, 0},
                                                {11, 12, 0},
                                                {12, 20, 1},
                                                {20, 21, 0},
                                                {21, 22, 0},
                                                {22, 23, 0},
                                                {23, 24, 0},
                                                {24, 13, 1},
                                                {13, 25, 1},
                                                {25, 4, 1}}));
}

TEST_F(TinyTrace, DuPairs) {
  play();
  const Name x = object(11);
  EXPECT_EQ(tasks(measure_du_pairs), (Tasks{{x, 11, 22}, {x, 25, 4}}));
  EXPECT_EQ((whole_[{x, 11, 22}].threads), (ThreadPair{thread(11), thread(22)}));
}

TEST_F(TinyTrace, Sync) {
  play();
  using enum SyncMode;
  EXPECT_EQ(tasks(measure_sync), (Tasks{{10, of(visited)},
                                        {10, of(blocking)},
                                        {20, of(visited)},
                                        {20, of(blocked)},
                                        {21, of(visited)}}));
}

TEST_F(TinyTrace, SyncAndHbPairOfAWaitAndTwoNotifies) {
  act(2, 20, EventKind::notify, kSignal);
  act(1, 10, EventKind::wait, kSignal);
  run_.add_wake(2, 1);
  act(2, 21, EventKind::notify, kSignal);
  act(1, 11, EventKind::wake, kSignal);
  act(1, 10, EventKind::wait, kSignal);
  using enum SyncMode;
  EXPECT_EQ(tasks(measure_sync), (Tasks{{20, of(visited)},
                                        {20, of(woke_none)},
                                        {21, of(visited)},
                                        {21, of(woke_some)},
                                        {10, of(visited)},
                                        {10, of(waited_again)}}));
  EXPECT_EQ(tasks(measure_hb_pairs), (Tasks{{21, 11, object(21)}}));
}

TEST_F(TinyTrace, Eraser) {
  play();
  using enum EraserState;
  const Name x = object(11);
  EXPECT_EQ(tasks(measure_eraser), (Tasks{{11, x, of(virgin), set({})},
                                          {22, x, of(exclusive), set({})},
                                          {13, x, of(exclusive_again), set({})},
                                          {25, x, of(shared), set({})},
                                          {4, x, of(race), set({})}}));
  EXPECT_EQ((whole_[{4, x, of(race), set({})}].threads), (ThreadPair{thread(4)}));
}

TEST_F(TinyTrace, EraserKeepsTheLocksThatEveryAccessHolds) {
  act(0, 1, EventKind::write, kX);
  act(1, 10, EventKind::write, kX);
  act(2, 20, EventKind::lock, kOuter);
  act(2, 21, EventKind::lock, kInner);
  act(2, 22, EventKind::write, kX);
  act(2, 23, EventKind::unlock, kInner);
  act(2, 24, EventKind::write, kX);
  act(2, 25, EventKind::write, kX);
  const Tasks found = tasks(measure_eraser);
  EXPECT_TRUE(
      found.contains({24, object(1), of(EraserState::modified), set({object(20), object(21)})}));
  EXPECT_TRUE(found.contains({25, object(1), of(EraserState::modified), set({object(20)})}));
}

TEST_F(TinyTrace, GoldiLock) {
  play();
  const Name x = object(11);
  EXPECT_EQ(tasks(measure_goldilock), (Tasks{{11, x, set({})},
                                             {22, x, set({thread(11), object(10), thread(22)})},
                                             {13, x, set({thread(22), object(21), object(20)})},
                                             {25, x, set({thread(13)})},
                                             {4, x, set({thread(25), thread(4)})}}));
}

TEST_F(TinyTrace, GoldiLockSc) {
  play();
  using enum GoldiState;
  const Name x = object(11);
  const Parts joined = {4, x, of(lockset), set({thread(25), thread(4)})};
  EXPECT_EQ(tasks(measure_goldilock_sc),
            (Tasks{{11, x, of(same_thread)},
                   {22, x, of(same_lock)},
                   {13, x, of(lockset), set({thread(22), object(21), object(20)})},
                   {25, x, of(error)},
                   joined}));
  EXPECT_EQ((whole_[{11, x, of(same_thread)}].weight), 1U);
  EXPECT_EQ(whole_[joined].weight, 5U);
  EXPECT_EQ((whole_[{25, x, of(error)}].weight), 10U);
}

TEST_F(TinyTrace, Avio) {
  play();
  const Name x = object(11);
  EXPECT_EQ(tasks(measure_avio), (Tasks{{11, 13, 22, x}, {22, 25, 13, x}}));
  EXPECT_EQ((whole_[{11, 13, 22, x}].threads), (ThreadPair{thread(11), thread(22)}));
}

TEST_F(TinyTrace, GoodLock) {
  play();
  EXPECT_EQ(tasks(measure_goodlock), (Tasks{{20, 21, object(20), object(21)}}));
  EXPECT_EQ(whole_.begin()->second.threads, (ThreadPair{thread(20)}));
}

TEST_F(TinyTrace, HbPair) {
  play();
  EXPECT_EQ(tasks(measure_hb_pairs), (Tasks{{1, 10}, {2, 20}, {12, 20, object(10)}, {25, 3}}));
  EXPECT_EQ((whole_[{25, 3}].threads), (ThreadPair{thread(25), thread(3)}));
}

TEST_F(TinyTrace, ObjectsAreKnownByWhereTheyWereAllocatedAndThreadsByWhatTheyDo) {
  for (const auto& [address, stack_hash] : {std::pair(0x2000U, 7U), {0x3000, 7}, {0x4000, 8}})
    run_.add_origin({Origin::Kind::heap, address, address + 16, stack_hash});
  act(0, 1, EventKind::spawn, 0, 1);
  act(0, 1, EventKind::spawn, 0, 2);
  const Time first = act(1, 10, EventKind::write, 0x2000);
  act(2, 10, EventKind::write, 0x3000);
  EXPECT_EQ(object(10), run_.object_of(log_[first]));
  EXPECT_EQ(thread(10), run_.thread_of(log_[first]));
  act(2, 11, EventKind::write, 0x3008);
  act(2, 12, EventKind::write, 0x4000);
  EXPECT_EQ((std::set{object(10), object(11), object(12)}).size(), 3U);
  EXPECT_NE(thread(10), run_.thread_of(log_[first]));
}

}  // namespace
}  // namespace stressmin
