// Suppressions, and the SARIF report of what is left.

#include "os/files.hpp"
#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

class Known : public Sandbox {
 protected:
  Known() { std::filesystem::create_symlink(build_path("tests/known"), directory_ / "test"); }

  Result search(const std::string& options, const std::string& command = "record") {
    return shell("stressmin " + command + " ./test --runs 3000 --json " + options);
  }

  static std::string line(const std::string& mark) {
    return lines_marked("tests/fixtures/known.cpp", mark).at(0);
  }
};

TEST_F(Known, FindingsAreAcceptedAndHideNoNewOne) {
  write("known.txt", "# ours\r\nrace:old");
  ASSERT_EQ(search("--write-suppressions known.txt").status, 0);
  EXPECT_EQ(read("known.txt"),
            "# ours\r\nrace:old\r\nassertion:^shop::stock == # in main of known.cpp$\r\n"
            "race:^requests_seen in count_request and count_request$\r\n");
  for (const std::string command : {"record", "suite"}) {
    const std::string options = "--fail-on race --suppressions known.txt";
    const Result green = search(options + " --seed 2", command);
    EXPECT_EQ(green.status, 0) << green;
    EXPECT_GT(green.number("/suppressed/0/count"), 1);
    EXPECT_EQ(green.text("/unmatched_suppressions/0"), "race:old");
    EXPECT_EQ(search(options + " -- race", command).text("/failure/location"),
              line("the new race"));
    EXPECT_EQ(search(options + " -- failure", command).text("/failure/location"),
              line("the new failure"));
  }
}

TEST_F(Known, CasesGoByTheirTitlesAndNotByTheNumbersOfTheirFunctions) {
  for (const std::string framework : {"catch2", "doctest"}) {
    const Result result = shell("stressmin suite " + build_path("tests/with_" + framework) +
                                " --filter '^lost$' --runs 500 --write-suppressions known.txt");
    EXPECT_EQ(result.status, 0) << result;
    EXPECT_TRUE(contains(read("known.txt"), " in \"lost\" of with_" + framework + ".cpp$\n"));
  }
}

TEST_F(Known, RacesAreMatchedAsThreadSanitizerDoes) {
  const auto is_suppressed = [&](const std::string& entry) {
    write("s.txt", "assertion:main\n" + entry);
    return search("--suppressions s.txt").text("/races") == "[]";
  };
  for (const char* entry : {"race:shop::count_request()", "race_top:count_request", "race:^main$",
                            "race:^shop::requests_seen$", "race:fixtures/known.cpp"})
    EXPECT_TRUE(is_suppressed(entry)) << entry;
  for (const char* entry : {"race_top:^main$", "race:deposit", "mutex:count_request"})
    EXPECT_FALSE(is_suppressed(entry)) << entry;
}

TEST_F(Known, FindingsComeFromTheEnvironmentAndFromTheProgram) {
  write("own.cpp",
        "extern \"C\" const char* __tsan_default_suppressions() { return \"race:count_\\n\"; }\n" +
            read_file(source_path("tests/fixtures/known.cpp")));
  ASSERT_EQ(shell("rm test; stressmin-c++ own.cpp -o test").status, 0);
  write("a file", "assertion:main");
  environment_["TSAN_OPTIONS"] = "halt_on_error=1 suppressions='a file'";
  EXPECT_EQ(search("--fail-on race").status, 0);
  write("a file", "assertion:main\nraec:x");
  EXPECT_TRUE(contains(search("").err, "a file:2: a suppression is TYPE:PATTERN"));
}

TEST_F(Known, FailureIsNotTakenFromASavedTraceAndWithholdsAProof) {
  ASSERT_EQ(search("", "suite").status, 1);
  write("s.txt", "assertion:main\nrace:*");
  EXPECT_EQ(search("--suppressions s.txt", "suite").status, 0);
  EXPECT_FALSE(
      search("--suppressions s.txt --strategy dfs --preemptions 1").has("/search/covered"));
}

TEST_F(Known, FailuresAndRacesGoIntoSarifWithPathsFromTheRepository) {
  const auto report = [&](const std::string& text) {
    write("top/a dir/t.cpp", text);
    return shell(R"(cd "top/a dir" && stressmin-c++ -O1 t.cpp -o t &&
                    stressmin run ./t --runs 3000 --sarif o.sarif >/dev/null; cat o.sarif)");
  };
  ASSERT_EQ(shell("mkdir -p 'top/a dir' top/.git").status, 0);
  const std::string source = read_file(source_path("tests/fixtures/known.cpp"));
  const Result first = report(source);
  const std::string result = "/runs/0/results/0";
  const std::string place = result + "/locations/0/physicalLocation";
  EXPECT_EQ(first.text("/version"), "2.1.0");
  EXPECT_EQ(first.text(result + "/ruleId"), "assertion");
  EXPECT_EQ(first.text(place + "/artifactLocation/uri"), "a%20dir/t.cpp");
  EXPECT_EQ("known.cpp:" + first.text(place + "/region/startLine"), line("the lost update"));
  EXPECT_TRUE(first.has(result + "/codeFlows/0/threadFlows/2"));
  EXPECT_EQ(first.text("/runs/0/results/1/level"), "warning");
  const Result moved = report("\n\n" + source);
  EXPECT_EQ(moved.number(place + "/region/startLine"),
            first.number(place + "/region/startLine") + 2);
  EXPECT_EQ(moved.text(result + "/partialFingerprints"),
            first.text(result + "/partialFingerprints"));
}

TEST_F(Known, SurvivorsAndLinesThatNoTestReachesAreReported) {
  write("t.cpp", R"(#include <mutex>
    #include <thread>
    std::mutex* lock = new std::mutex;
    void visit() { const std::lock_guard guard(*lock); }
    void reset() { const std::lock_guard guard(*lock); }
    int main() { std::thread other(visit); visit(); other.join(); })");
  ASSERT_EQ(shell("stressmin-c++ -O1 t.cpp -o t").status, 0);
  const Result sarif =
      shell("stressmin mutate ./t --runs 20 --sarif o.sarif >/dev/null; cat o.sarif");
  EXPECT_EQ(sarif.text("/runs/0/results/0/ruleId"), "drop-lock");
  EXPECT_EQ(sarif.number("/runs/0/results/1/locations/0/physicalLocation/region/startLine"), 5);
  for (const std::string command : {"record", "suite"}) {
    ASSERT_EQ(shell("stressmin " + command + " ./t --runs 200 --coverage-html c.html").status, 0);
    EXPECT_TRUE(contains(read("c.html"), "t.cpp:5<td>no test with threads takes this lock"));
    EXPECT_FALSE(contains(read("c.html"), "t.cpp:4<"));
  }
}

}  // namespace
}  // namespace stressmin::testing
