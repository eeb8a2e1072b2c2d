#include "trace/wrappers.hpp"

#include <gtest/gtest.h>

namespace stressmin {
namespace {

/// Builds a run in which `caller` does some things itself, and some through the function `f`.
class WrapperTest : public ::testing::Test {
 protected:
  using enum EventKind;
  static constexpr std::uint64_t kLock = 8;
  static constexpr std::uint64_t kData = 16;

  void in_f(EventKind kind, std::uint64_t address, std::uint32_t line = 1) {
    add(1, kind, address, {{"f", "a.c", line}, {"caller", "a.c", 20}});
  }

  void in_caller(EventKind kind, std::uint64_t address, ThreadIndex thread = 1) {
    add(thread, kind, address, {{"caller", "a.c", 21}});
  }

  [[nodiscard]] bool is_wrapper() const {
    const CallStack stack{.source = {{"f"}, {"caller"}}};
    return Wrappers(run_).callers_of(stack, lock).size() == 1;
  }

 private:
  void add(ThreadIndex thread, EventKind kind, std::uint64_t address,
           std::vector<SourceLine> frames) {
    run_.events.push_back({.address = address,
                           .thread = thread,
                           .call_stack = static_cast<CallStackIndex>(run_.call_stacks.size()),
                           .kind = kind});
    run_.call_stacks.push_back({.source = std::move(frames)});
  }

  stressmin::Run run_{.threads = {{}, {}, {}}};
};

TEST_F(WrapperTest, HasToBeSeenToReturnWithItsLock) {
  in_f(lock, kLock);
  EXPECT_FALSE(is_wrapper());
  in_caller(write, kData);
  EXPECT_TRUE(is_wrapper());
}

TEST_F(WrapperTest, DoesNotUnlockWhatItHasLocked) {
  in_f(lock, kLock);
  in_f(unlock, kLock);
  in_caller(write, kData);
  EXPECT_FALSE(is_wrapper());
}

TEST_F(WrapperTest, DoesNotUnlockWhatItHasGotByTrying) {
  in_f(try_lock, kLock);
  in_f(unlock, kLock);
  in_caller(write, kData);
  EXPECT_FALSE(is_wrapper());
}

TEST_F(WrapperTest, KeepsNotesOnlyIfAnotherFunctionUnlocks) {
  in_f(lock, kLock);
  in_f(write, kData, 2);
  in_caller(read, kData);
  EXPECT_FALSE(is_wrapper());
  in_caller(unlock, kLock);
  EXPECT_TRUE(is_wrapper());
}

TEST_F(WrapperTest, OfAWaitTestsNothingThatOthersChange) {
  in_f(read, kData);
  in_f(wait, kLock);
  EXPECT_TRUE(is_wrapper());
  in_caller(write, kData, 2);
  EXPECT_FALSE(is_wrapper());
}

TEST_F(WrapperTest, OfANotifyWritesNothing) {
  in_f(notify, kLock);
  in_caller(read, kData);
  EXPECT_TRUE(is_wrapper());
  in_f(write, kData, 2);
  EXPECT_FALSE(is_wrapper());
}

TEST_F(WrapperTest, OfAFreeAccessesNothing) {
  in_f(free, kData);
  in_caller(read, kLock);
  EXPECT_TRUE(is_wrapper());
  in_f(read, kLock);
  EXPECT_FALSE(is_wrapper());
}

}  // namespace
}  // namespace stressmin
