#include <gtest/gtest.h>

#include "replay/dispatch/constraint_tracker.hpp"

namespace stressmin {
namespace {

constexpr std::uint64_t kFlag = 0x100;
constexpr std::uint64_t kOther = 0x200;
constexpr std::uint64_t kRivalLock = 0x300;

Operation operation_at(std::uint32_t place, EventKind kind, std::uint64_t address) {
  return {.address = address, .size = 8, .stack_hash = StackHash{place}, .kind = kind};
}

const Operation kFirst = operation_at(1, EventKind::read, kFlag);
const Operation kLast = operation_at(2, EventKind::write, kFlag);
const Operation kRival = operation_at(3, EventKind::lock, kRivalLock);

Constraint constraint_of(Constraint::Kind kind, Constraint::Role third) {
  const auto place = [](const Operation& operation, std::uint8_t roles) {
    return Constraint::Place{.key = Constraint::Place::key_of(operation.stack_hash, operation.kind),
                             .roles = roles};
  };
  return {
      kind,
      {place(kFirst, Constraint::kFirst), place(kLast, Constraint::kLast), place(kRival, third)}};
}

TEST(Constraints, AnAtomicRegionHoldsBackOnlyTheStepsThatConflictWithIt) {
  const Constraint constraint = constraint_of(Constraint::Kind::atomicity, Constraint::kRival);
  ConstraintTracker tracker(constraint);
  const Operation write = operation_at(9, EventKind::write, kFlag);
  tracker.note_step(1, ThreadKey::main, kFirst);
  EXPECT_TRUE(tracker.forbids(2, ThreadKey::main, write));
  EXPECT_TRUE(tracker.forbids(2, ThreadKey::main, kFirst));
  EXPECT_FALSE(tracker.forbids(2, ThreadKey::main, operation_at(9, EventKind::read, kFlag)));
  EXPECT_FALSE(tracker.forbids(2, ThreadKey::main, operation_at(9, EventKind::write, kOther)));
  EXPECT_FALSE(tracker.forbids(1, ThreadKey::main, write));
  tracker.note_step(1, ThreadKey::main, kLast);
  EXPECT_FALSE(tracker.forbids(2, ThreadKey::main, write));
  EXPECT_TRUE(tracker.is_idle());
}

TEST(Constraints, ARegionAndTheSectionsOfItsRivalLockExcludeEachOther) {
  const Constraint constraint = constraint_of(Constraint::Kind::atomicity, Constraint::kRival);
  ConstraintTracker tracker(constraint);
  tracker.note_step(2, ThreadKey::main, kRival);
  EXPECT_TRUE(tracker.forbids(1, ThreadKey::main, kFirst));
  EXPECT_FALSE(tracker.forbids(1, ThreadKey::main, kRival));
  tracker.note_step(2, ThreadKey::main, operation_at(9, EventKind::unlock, kRivalLock));
  EXPECT_FALSE(tracker.forbids(1, ThreadKey::main, kFirst));
  tracker.note_step(1, ThreadKey::main, kFirst);
  EXPECT_TRUE(tracker.forbids(2, ThreadKey::main, kRival));
}

TEST(Constraints, APassingStateMayBeEndedByAnotherThread) {
  const Constraint constraint =
      constraint_of(Constraint::Kind::passing_state, Constraint::kIntruder);
  ConstraintTracker tracker(constraint);
  tracker.note_step(1, ThreadKey::main, kFirst);
  EXPECT_TRUE(tracker.forbids(1, ThreadKey::main, kRival));
  tracker.note_step(2, ThreadKey::main, kLast);
  EXPECT_FALSE(tracker.forbids(1, ThreadKey::main, kRival));
}

}  // namespace
}  // namespace stressmin
