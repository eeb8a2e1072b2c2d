#include <gtest/gtest.h>

#include "monitor/engine/run_local.hpp"
#include "monitor/engine/scopes.hpp"
#include "replay/conflict.hpp"

namespace stressmin {
namespace {

TEST(Scopes, NestAndHideAStepOnlyFromTheirOwnOnlookers) {
  Scopes scopes;
  scopes.enter(Scope::primitive);
  scopes.enter(Scope::primitive);
  scopes.enter(Scope::unchecked);
  scopes.leave(Scope::primitive);
  EXPECT_TRUE(scopes.hide_from(kReport));
  EXPECT_FALSE(scopes.hide_from(kScheduler));
  scopes.leave(Scope::primitive);
  scopes.leave(Scope::primitive);
  EXPECT_FALSE(scopes.hide_from(kReport));
  EXPECT_TRUE(scopes.hide_from(kDetectors));
}

TEST(RunLocal, IsMadeAfreshInEachRun) {
  RunLocal<std::vector<int>> numbers;
  numbers->push_back(1);
  EXPECT_EQ(numbers->size(), 1U);
  RunLocals::clear();
  EXPECT_FALSE(numbers.exists());
  EXPECT_TRUE(numbers->empty());
  RunLocals::clear();
}

TEST(Conflict, NeedsTwoThreadsCommonBytesAndAChange) {
  const Event write{.address = 8, .thread = 1, .kind = EventKind::write, .size = 4};
  const auto by_another = [](EventKind kind, std::uint64_t address, std::uint8_t flags = 0) {
    return Event{.address = address, .thread = 2, .kind = kind, .size = 4, .flags = flags};
  };
  EXPECT_TRUE(conflict(write, by_another(EventKind::read, 10)));
  EXPECT_FALSE(conflict(write, by_another(EventKind::read, 12)));
  EXPECT_FALSE(conflict(write, write));
  const Event read{.address = 8, .thread = 1, .kind = EventKind::read, .size = 4};
  EXPECT_TRUE(conflict(read, by_another(EventKind::atomic_update, 8)));
  EXPECT_FALSE(conflict(read, by_another(EventKind::atomic_update, 8, kFailed)));
}

TEST(EventKinds, HaveTheirOwnRowsInTheTable) {
  EXPECT_EQ(name_of(EventKind::start), "start");
  EXPECT_EQ(name_of(EventKind::atomic_update), "update");
  EXPECT_EQ(name_of(EventKind::exit), "exit");
  EXPECT_FALSE(is_valid(static_cast<EventKind>(event_traits::kTable.size())));
}

}  // namespace
}  // namespace stressmin
