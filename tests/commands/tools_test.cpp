// stressmin inside the user's other tools: GoogleTest, gdb, a browser and Perfetto.

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "tests/sandbox.hpp"
#include "trace/format/file.hpp"

namespace stressmin::testing {
namespace {

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

class WithGoogleTest : public Sandbox {
 protected:
  WithGoogleTest() {
    environment_["STRESSMIN_RUNS"] = "200";
    environment_["SUITE"] = build_path("tests/gtest_suite");
  }
};

TEST_F(WithGoogleTest, TheReportIsTheTestsOneFailure) {
  const Result result = shell(
      R"(GTEST_OUTPUT=json:out.json "$SUITE" --gtest_filter='Checks.*:Plain.*' >/dev/null; cat out.json)");
  EXPECT_EQ(result.text("/failures"), "2");
  const std::string failure = result.text("/testsuites/0/testsuite/0/failures/0/failure");
  EXPECT_TRUE(contains(failure, "-> 2 threads, 2 calls, 1 preemption"));
  EXPECT_EQ(occurrences(result.out, "an update was lost"), 1U);
  EXPECT_FALSE(result.has("/testsuites/0/testsuite/1/failures"));
  EXPECT_TRUE(contains(result.text("/testsuites/0/testsuite/2/failures/0/failure"),
                       "uncaught std::runtime_error"));
  EXPECT_EQ(shell("stressmin replay Checks.SecondOneFails.2.trace.min.bin").status, 1);
}

TEST_F(WithGoogleTest, AnExistingSuiteFailsAtItsAssertion) {
  const Result result =
      shell(R"(stressmin run "$SUITE" --runs 2000 --json -- --gtest_filter=Existing.Stress)");
  EXPECT_EQ(result.text("/failure/kind"), "assertion");
  EXPECT_EQ(result.text("/failure/location"), "gtest_suite.cpp:49");
  EXPECT_EQ(result.number("/threads"), 2);
}

using TestProgram = Sandbox;

TEST_F(TestProgram, TriesItsSavedFailureFirst) {
  const std::string source = "tests/programs/fail/lazy_singleton.cpp";
  build(source);
  ASSERT_EQ(shell("./test --runs 20000").status, 1);
  const Result again = shell("./test --runs 1 --json");
  EXPECT_EQ(again.size(), "2 threads, 2 calls, 1 preemption");
  EXPECT_EQ(again.number("/runs"), 1);
  build(source, {"-O2"});
  EXPECT_TRUE(contains(shell("./test --runs 1").out, "still fails"));
  build(source, {"-DFIXED"});
  EXPECT_EQ(shell("./test --runs 100").status, 0);
}

using WithGdb = Sandbox;

TEST_F(WithGdb, ReplayStopsAtCriticalEventsAndShowsEveryThread) {
  build("tests/programs/fail/lost_update.c", {"-O0"});
  ASSERT_EQ(shell("stressmin run ./test --runs 1000 --watchdog 1s").status, 1);
  const Result result = shell(
      "stressmin replay trace.min.bin --gdb -- -batch -nx -ex 'shell sleep 1.5' -ex 'print "
      "counter' "
      "-ex 'stressmin switch' -ex 'stressmin threads' -ex 'stressmin bt 0' -ex continue -ex "
      "continue "
      "-ex 'print counter' -ex continue -ex 'stressmin event 1'");
  std::size_t at = 0;
  for (const char* part :
       {"critical: thread", "read counter 0 at lost_update.c:19", "++counter;", "$1 = 0",
        "Before event", "main thread  event", "in main () at", "critical", "write counter 1",
        "critical", "$2 = 1", "The run ends here: check failed", "Before event 1 of"}) {
    at = result.out.find(part, at);
    ASSERT_NE(at, std::string::npos) << "no \"" << part << "\" in its place in " << result;
  }
}

class InABrowser : public Sandbox {
 protected:
  void SetUp() override {
    if (shell("command -v chromium").status != 0) GTEST_SKIP() << "chromium is not installed";
  }

  /// The page's elements after it has run, and then `script`.
  std::string elements_of(const std::string& trace, const std::string& script = "") {
    write("page.html",
          shell("stressmin show " + trace + " --format html").out + "<script>" + script +
              ";for (const s of document.querySelectorAll('script')) s.remove()</script>");
    return elements_of_page();
  }

  std::string elements_of_page() {
    return shell(std::string(
                     "chromium --headless --disable-gpu --disable-quic --no-first-run "
                     "--disable-background-networking --disable-component-update --disable-sync "
                     "--user-data-dir=profile --window-size=1280,900 --dump-dom page.html") +
                 (::geteuid() == 0 ? " --no-sandbox" : ""))
        .out;
  }
};

TEST_F(InABrowser, ThePageShowsBothOrdersAndTheSourceOfAClickedEvent) {
  run({"stressmin", "run", build_path("examples/account"), "--runs", "100"});
  const std::string page = elements_of("trace.min.bin",
                                       "[...document.querySelectorAll('#failing .row')].find(r => "
                                       "r.title.includes('cpp:35')).click()");
  EXPECT_EQ(occurrences(page, "row event marked"), 6U);
  EXPECT_EQ(occurrences(page, "class=\"arrow\""), 4U);
  EXPECT_TRUE(contains(page, "class=\"switch\""));
  EXPECT_TRUE(contains(page, "to.amount_ += money;</mark>"));
  EXPECT_TRUE(contains(page, "candidates tried"));

  EXPECT_TRUE(contains(page, "at   account.cpp:35 in "));
}

TEST_F(InABrowser, ManyThreadsLeaveRoomForEveryLocation) {
  build("tests/programs/cause/late_reply.c", {"-DWORKERS=22"});
  ASSERT_EQ(shell("stressmin run ./test --runs 20000").status, 1);
  EXPECT_TRUE(contains(elements_of("trace.min.bin"), "other threads are not shown"));
  const std::string count_cut_locations = R"(
    for (const button of document.querySelectorAll('button')) button.click();
    const all = [...document.querySelectorAll('.location')];
    const cut = all.filter(each => each.getBoundingClientRect().right >
                                   each.closest('.lanes').getBoundingClientRect().right);
    document.body.append(all.length > 100 ? 'cut: ' + cut.length : 'too few rows'))";
  for (const char* trace : {"trace.bin", "trace.min.bin"})
    EXPECT_TRUE(contains(elements_of(trace, count_cut_locations), "cut: 0")) << trace;
}

using Page = Sandbox;

TEST_F(Page, OfAHugeTraceStaysUnderFiveMegabytes) {
  ASSERT_EQ(run({"stressmin", "record", build_path("examples/account"), "--runs", "100"}).status,
            1);
  Trace trace = load_trace(directory_ / "trace.bin");
  const std::string text(5000, '<');
  trace.run.output = std::string(1 << 22, '<');
  for (Call& call : trace.run.calls) call.text = text.substr(0, 300);
  for (ObjectName& object : trace.run.objects) object.name = text;
  for (CallStack& stack : trace.run.call_stacks) stack.source.resize(24, {text, text, 1});
  save_trace(trace, directory_ / "huge.bin");
  const Result page = shell("stressmin show huge.bin --format html");
  EXPECT_EQ(page.status, 0) << page.err;
  EXPECT_GT(page.out.size(), 100'000U);
  EXPECT_LT(page.out.size(), 5'000'000U);
}

TEST_F(InABrowser, NamesAndMessagesStayText) {
  const std::string attack = "</script><img src=x onerror=alert(1)><!--<script>";
  Trace trace = load_trace(source_path("tests/samples/format1_account.bin"));
  trace.program.test = trace.run.failure->message = trace.run.output = attack;
  for (Call& call : trace.run.calls) call.text = attack;
  save_trace(trace, directory_ / "attack.bin");
  const std::string page =
      elements_of("attack.bin", "document.body.append('images: ' + document.images.length)");
  EXPECT_TRUE(contains(page, "images: 0"));
  EXPECT_TRUE(contains(page, "&lt;/script&gt;&lt;img src=x"));
}

TEST_F(InABrowser, ThePageOfMutantsMarksEachLineAndKeepsTheSourceText) {
  write("a <b>.c",
        "\xef\xbb\xbf#include <pthread.h>\r\n"
        "pthread_mutex_t m; int n; // </div><img src=x onerror=alert(1)> \xff\r\n"
        "void* add(void* p) {\r\n\tpthread_mutex_lock(&m);\r\n\t++n;\r\n"
        "\tpthread_mutex_unlock(&m);\r\n\treturn p;\r\n}\r\n"
        "void reset(void) { pthread_mutex_lock(&m); n = 0; pthread_mutex_unlock(&m); }\r\n"
        "int main(void) { pthread_t t; pthread_create(&t, 0, add, 0); add(0); pthread_join(t, 0);"
        " return n - 2; }\r\n");
  const Result result =
      shell("stressmin-cc 'a <b>.c' -o test && stressmin mutate ./test --runs 200");
  ASSERT_EQ(result.status, 0) << result;
  write("page.html", read("stressmin-results/mutants.html"));
  const std::string page = elements_of_page();
  EXPECT_TRUE(contains(
      page,
      R"(<tr id="f1-4" class="killed"><td class="number">4</td><td><div class="code">    pthread_mutex_lock(&amp;m);</div>)"));
  EXPECT_TRUE(contains(page, R"(<tr id="f1-9" class="unreached">)"));
  EXPECT_TRUE(contains(page, R"(<a href="#f1-4">drop-lock@a &lt;b&gt;.c:4</a>)"));
  EXPECT_TRUE(contains(page, R"(<div class="code">#include &lt;pthread.h&gt;</div>)"));
  EXPECT_EQ(occurrences(page, "<img"), 0U);
  const nlohmann::json elements = nlohmann::json::parse(read("stressmin-results/mutants.json"));
  const nlohmann::json& mutant = elements.at("files").front().at("mutants").front();
  EXPECT_EQ(mutant.at("status"), "Killed");
  EXPECT_EQ(mutant.at("location").at("start"), (nlohmann::json{{"line", 4}, {"column", 5}}));
}

using ForPerfetto = Sandbox;

TEST_F(ForPerfetto, EveryCallEndsAndTheCauseIsAFlow) {
  const Result result =
      run({"stressmin", "show", source_path("tests/samples/format1_lock_order.bin"), "--format",
           "perfetto"});
  const nlohmann::json trace = nlohmann::json::parse(result.out);
  std::map<std::string, int> phases;
  for (const nlohmann::json& entry : trace.at("traceEvents")) ++phases[entry.at("ph")];
  EXPECT_EQ(phases["B"], 2);
  EXPECT_EQ(phases["E"], 2);
  EXPECT_GT(phases["X"], 2);
  EXPECT_EQ(phases["s"], 1);
  EXPECT_EQ(phases["f"], 1);
}

}  // namespace
}  // namespace stressmin::testing
