#include "cli/session/session.hpp"

#include "harness/driver/program.hpp"
#include "tests/sandbox.hpp"
#include "trace/event_identity.hpp"

namespace stressmin::testing {
namespace {

TEST(Session, SearchesMinimizesAndReplaysWithoutACommandLine) {
  const SessionOptions options{.runs = 1000};
  SessionListener listener;
  Session session(options, listener, find_program(build_path("examples/counter_test"), {}));
  session.begin(session.chosen_tests("counter_test").front());
  std::vector<Trace> traces;
  session.search([&](Trace trace) { traces.push_back(std::move(trace)); });
  ASSERT_EQ(traces.size(), 1U);

  const Trace reduced = session.minimize(traces.front(), session.usual_budget()).trace;
  EXPECT_EQ(size_of(reduced.run).preemptions, 1U);
  const Session::Reproduction again = session.reproduce(reduced);
  ASSERT_TRUE(again.trace);
  EXPECT_FALSE(again.retest);
  EXPECT_EQ(fingerprint_of(again.trace->run), fingerprint_of(reduced.run));
}

}  // namespace
}  // namespace stressmin::testing
