#include <fmt/format.h>

#include <algorithm>

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

using Outcomes = std::map<std::string, std::string>;

/// Returns the path, in the JSON object, of each test.
std::map<std::string, std::string> tests_of(const Result& result) {
  std::map<std::string, std::string> paths;
  for (int index = 0; result.has(fmt::format("/tests/{}", index)); ++index)
    paths[result.text(fmt::format("/tests/{}/test", index))] = fmt::format("/tests/{}", index);
  return paths;
}

Outcomes outcomes_of(const Result& result) {
  Outcomes outcomes;
  for (const auto& [name, path] : tests_of(result)) outcomes[name] = result.text(path + "/outcome");
  return outcomes;
}

class Suite : public Sandbox {
 protected:
  Suite() {
    std::filesystem::create_symlink(build_path("tests/with_main"), directory_ / "program");
  }

  Result search(const std::string& subject, const Words& more = {}) {
    Words command = {"stressmin", "suite",  subject,   "--runs",
                     "60",        "--json", "--junit", "junit.xml"};
    command.insert(command.end(), more.begin(), more.end());
    return run(command);
  }

  /// Searches the tests that these commands give to CTest.
  Result search_ctest(const std::string& commands, const Words& more = {}) {
    write("CTestTestfile.cmake", commands);
    return search(".", more);
  }

  std::string xpath(const std::string& query) {
    const Result result = run({"xmllint", "--xpath", query, "junit.xml"});
    EXPECT_EQ(result.status, 0) << result;
    return result.out.substr(0, result.out.find_last_not_of('\n') + 1);
  }

  /// Searches the framework's program. `lost` is the case that fails at the marked line.
  Result check_framework(const std::string& framework, const Outcomes& expected,
                         const std::string& lost) {
    Result result = search(build_path("tests/with_" + framework));
    EXPECT_EQ(result.status, 1) << result;
    EXPECT_EQ(outcomes_of(result), expected) << result;
    const std::string test = tests_of(result)[lost];
    EXPECT_EQ(result.text(test + "/failure/kind"), "assertion");
    EXPECT_EQ(Words{result.text(test + "/failure/location")},
              lines_marked("tests/fixtures/frameworks/with_" + framework + ".cpp", "fails"));
    EXPECT_TRUE(contains(result.text(test + "/failure/message"), "count_with_lost_update()"));
    EXPECT_EQ(result.text(test + "/cause_verified"), "true");
    EXPECT_EQ(run({"stressmin", "replay", result.text(test + "/trace")}).status, 1);
    const auto count = [&](const char* outcome) {
      return std::to_string(std::ranges::count(expected, outcome, &Outcomes::value_type::second));
    };
    EXPECT_EQ(xpath("count(//testcase)"), std::to_string(expected.size()));
    EXPECT_EQ(xpath("count(//testcase/skipped)"), count("skipped"));
    EXPECT_EQ(xpath("string(//testsuite/@failures)"), count("fail"));
    EXPECT_EQ(xpath("string(//testcase[failure]/@name)"), lost);
    return result;
  }
};

TEST_F(Suite, SplitsGoogleTestAndMinimizesASharedFailureOnce) {
  const Result result = check_framework("gtest",
                                        {{"Counter.Alone", "skipped"},
                                         {"Counter.Right", "pass"},
                                         {"Counter.Lost", "fail"},
                                         {"Counter.LostAgain", "fail"},
                                         {"Counter.DISABLED_Broken", "skipped"},
                                         {"Counter.Dies", "skipped"},
                                         {"Counter.SkipsItself", "skipped"},
                                         {"Counter.ExitsInANewProgram", "pass"},
                                         {"Counter.ExpectsFailure", "pass"},
                                         {"Two/Sizes.Right/0", "pass"}},
                                        "Counter.Lost");
  EXPECT_EQ(result.number("/tests/0/runs"), 1);
  EXPECT_EQ(result.text(tests_of(result)["Counter.SkipsItself"] + "/reason"), "it skips itself");
  EXPECT_EQ(result.number("/tests/3/same_as"), 2);
  EXPECT_EQ(shell("ls stressmin-results/*.min.bin | wc -l").out, "1\n");
  const std::filesystem::path page = result.text("/tests/3/page");
  EXPECT_TRUE(exists(page));
  EXPECT_TRUE(contains(read(result.text("/index")),
                       "href=\"" + page.filename().string() + "\">Counter.LostAgain<"));
}

TEST_F(Suite, SplitsDoctest) {
  const std::string odd = "right, with <odd> \"signs\" & * \\ ü";
  check_framework("doctest",
                  {{"alone", "skipped"},
                   {odd, "pass"},
                   {"Lost", "pass"},
                   {"lost", "fail"},
                   {"should fail", "pass"},
                   {"may fail", "pass"}},
                  "lost");
  EXPECT_EQ(xpath("string(//testcase[2]/@name)"), odd);
  EXPECT_TRUE(
      contains(read("stressmin-results/index.html"), "with &lt;odd&gt; &quot;signs&quot; &amp;"));
}

TEST_F(Suite, SplitsCatch2) {
  check_framework("catch2",
                  {{"alone", "skipped"},
                   {"right, with [odd] \"signs\" & ~ \\ ü", "pass"},
                   {"-dash", "pass"},
                   {"#1 hash", "pass"},
                   {"lost", "fail"},
                   {"should fail", "pass"}},
                  "lost");
  EXPECT_EQ(outcomes_of(search(build_path("tests/with_catch2"), {"--", "[slow]"})),
            (Outcomes{{"hidden", "pass"}}));
}

TEST_F(Suite, SplitsBoostTest) {
  check_framework("boost",
                  {{"alone", "skipped"},
                   {"threads/right", "pass"},
                   {"threads/lost", "fail"},
                   {"threads/expects_failure", "pass"}},
                  "threads/lost");
}

TEST_F(Suite, SplitsStressTests) {
  check_framework("stress_test", {{"alone", "skipped"}, {"right", "pass"}, {"lost", "fail"}},
                  "lost");
}

TEST_F(Suite, FollowsThePropertiesOfCTest) {
  std::filesystem::create_directory(directory_ / "below");
  const Result result = search_ctest(R"(
    add_test(will_fail ./program exit 3)
    add_test(will_not_fail ./program exit 0)
    set_tests_properties(will_fail will_not_fail PROPERTIES WILL_FAIL ON)
    add_test(skips ./program exit 77)
    set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
    add_test(disabled ./program exit 1)
    set_tests_properties(disabled PROPERTIES DISABLED ON)
    add_test(prints ./program print "all is well")
    add_test(prints_badly ./program print "ERROR 12")
    set_tests_properties(prints PROPERTIES PASS_REGULAR_EXPRESSION "(all|none) is well")
    set_tests_properties(prints_badly PROPERTIES FAIL_REGULAR_EXPRESSION "ERROR [0-9]+")
    add_test(colour ./program colour "dark red")
    set_tests_properties(colour PROPERTIES ENVIRONMENT "COLOUR=dark"
                         ENVIRONMENT_MODIFICATION "COLOUR=string_append: red" RESOURCE_LOCK screen)
    add_test(wrapped cmake -E env COLOUR=blue ./program colour blue)
    add_test(elsewhere ../program need ../CTestTestfile.cmake)
    add_test(make_folder cmake -E make_directory folder)
    add_test(remove_folder cmake -E rm -r folder)
    add_test(in_folder ./program need folder)
    set_tests_properties(make_folder PROPERTIES FIXTURES_SETUP folder)
    set_tests_properties(remove_folder PROPERTIES FIXTURES_CLEANUP folder)
    set_tests_properties(in_folder PROPERTIES FIXTURES_REQUIRED folder)
    set_tests_properties(elsewhere PROPERTIES WORKING_DIRECTORY below)
    add_test(writes ./program write private.txt)
    add_test(first ./program write shared.txt)
    add_test(second ./program need shared.txt)
    set_tests_properties(second PROPERTIES DEPENDS first)
  )");
  EXPECT_EQ(outcomes_of(result), (Outcomes{{"will_fail", "pass"},
                                           {"will_not_fail", "fail"},
                                           {"skips", "pass"},
                                           {"disabled", "skipped"},
                                           {"prints", "pass"},
                                           {"prints_badly", "fail"},
                                           {"colour", "pass"},
                                           {"wrapped", "pass"},
                                           {"elsewhere", "pass"},
                                           {"make_folder", "skipped"},
                                           {"remove_folder", "skipped"},
                                           {"in_folder", "pass"},
                                           {"writes", "pass"},
                                           {"first", "pass"},
                                           {"second", "pass"}}))
      << result;
  EXPECT_TRUE(contains(result.text(tests_of(result)["skips"] + "/warnings/0"), "skips itself"));
  EXPECT_FALSE(exists("folder"));
  EXPECT_FALSE(exists("private.txt"));
  EXPECT_EQ(search(".", {"--filter", "^writes$", "--real-files"}).status, 0);
  EXPECT_TRUE(exists("private.txt"));
}

TEST_F(Suite, TestThatCannotBeSearchedStopsNoOther) {
  write("script", "#!/bin/sh\n");
  std::filesystem::permissions(directory_ / "script", std::filesystem::perms::owner_all);
  const Result result = search_ctest(fmt::format(R"(
    add_test(script ./script)
    add_test(unbuilt ./missing)
    add_test(no_match "{}" --gtest_filter=Gone.*)
    add_test(broken_set_up ./program exit 4)
    add_test(dependent ./program)
    add_test(fine ./program)
    set_tests_properties(broken_set_up PROPERTIES FIXTURES_SETUP data)
    set_tests_properties(dependent PROPERTIES FIXTURES_REQUIRED data)
  )",
                                                 build_path("tests/with_gtest")));
  EXPECT_EQ(result.status, 2);
  EXPECT_EQ(outcomes_of(result), (Outcomes{{"script", "error"},
                                           {"unbuilt", "error"},
                                           {"no_match", "error"},
                                           {"broken_set_up", "error"},
                                           {"dependent", "error"},
                                           {"fine", "pass"}}));
  EXPECT_EQ(xpath("string(//testcase[@name='no_match']/error/@message)"),
            "no test case matches --gtest_filter=Gone.*");
  EXPECT_TRUE(
      contains(result.text(tests_of(result)["dependent"] + "/error"), "broken_set_up has failed"));
}

TEST_F(Suite, ShardsSplitTheTestsAndAFilterMustMatch) {
  const std::string tests =
      "add_test(a ./program)\nadd_test(b ./program alone)\nadd_test(c ./program x)\n";
  const Result first = search_ctest(tests, {"--shard", "1/2"});
  EXPECT_EQ(first.status, 0);
  EXPECT_EQ(outcomes_of(first), (Outcomes{{"a", "pass"}, {"c", "pass"}}));
  const Result second = search(".", {"--shard", "2/2"});
  EXPECT_EQ(outcomes_of(second), (Outcomes{{"b", "skipped"}}));
  EXPECT_EQ(second.status, 0);
  EXPECT_EQ(search(".", {"--shard", "4/4"}).status, 0);
  EXPECT_TRUE(contains(search(".", {"--filter", "b"}).err, "no test has started a second thread"));
  EXPECT_TRUE(
      refuses(run({"stressmin", "suite", ".", "--filter", "d"}), "matches none of the 3 tests"));
  EXPECT_TRUE(
      refuses(run({"stressmin", "suite", ".", "--filter", "("}), "needs a regular expression"));
  EXPECT_TRUE(
      refuses(run({"stressmin", "suite", "stressmin-results"}), "has no CTestTestfile.cmake"));
  EXPECT_TRUE(refuses(shell("ulimit -n 64; stressmin suite ."), "`ulimit -n` allows only 64"));
}

TEST_F(Suite, FollowsTheSettingsOfEachTest) {
  write("s.toml", R"(
    [[tests]]
    name = '^left\.out$'
    exclude = true
    [[tests]]
    name = "unbuilt"
    allow_no_result = true
    [[tests]]
    name = "patient"
    options = "--stall 0 --strategy pct"
    [[tests]]
    name = "gone"
    time = "1m")");
  const Result result = search_ctest(fmt::format(R"(
    add_test(left.out ./program lost)
    add_test(excluded ./program lost)
    add_test(unbuilt ./missing)
    add_test(patient "{0}" sleep 2)
    add_test(hasty "{0}" sleep 30))",
                                                 build_path("tests/sleeps")),
                                     {"--settings", "s.toml", "--exclude", "^exc"});
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(outcomes_of(result),
            (Outcomes{{"unbuilt", "skipped"}, {"patient", "pass"}, {"hasty", "pass"}}));
  EXPECT_EQ(result.text(tests_of(result)["patient"] + "/search/strategy"), "pct");
  EXPECT_EQ(result.text(tests_of(result)["hasty"] + "/search/strategy"), "auto");
  EXPECT_TRUE(contains(result.err, "s.toml:11: the name 'gone' matches no test"));
  for (const auto& [text, problem] : std::map<std::string, std::string>{
           {"[[tests]]\nexclude = true", "s.toml:1: these settings need the `name`"},
           {"[[tests]]\nname = '('", "s.toml:1: name needs a regular expression"},
           {"[[tests]]\nname = 'a'\noptions = '--jobs 2'", "the options of a run"},
           {"[[tests]]\nname = 'a'\nskip = true", "s.toml:3: there is no key 'skip'"}}) {
    write("s.toml", text);
    EXPECT_TRUE(refuses(shell("stressmin suite . --settings s.toml"), problem));
  }
}

TEST_F(Suite, ExcludesOneCaseOfAProgram) {
  const Result result = search(build_path("tests/with_stress_test"), {"--exclude", "^lost$"});
  EXPECT_EQ(outcomes_of(result), (Outcomes{{"alone", "skipped"}, {"right", "pass"}}));
  EXPECT_TRUE(refuses(shell("stressmin suite ./program --exclude ."), "every test is excluded"));
  write("s.toml",
        "[[tests]]\nname = '.'\nexclude = true\n[[tests]]\nname = '^right$'\nexclude = false");
  EXPECT_EQ(outcomes_of(search(build_path("tests/with_stress_test"), {"--settings", "s.toml"})),
            (Outcomes{{"right", "pass"}}));
}

TEST_F(Suite, GivesUpASetUpAfterItsTimeout) {
  const Result result = search_ctest(R"(
    add_test(prepare sleep 1000)
    add_test(dependent ./program)
    set_tests_properties(prepare PROPERTIES FIXTURES_SETUP data TIMEOUT 0.1)
    set_tests_properties(dependent PROPERTIES FIXTURES_REQUIRED data))");
  EXPECT_TRUE(contains(result.text(tests_of(result)["dependent"] + "/error"),
                       "had not ended after 100 ms"));
}

TEST_F(Suite, SearchesAllCasesWhateverTheShardOfGoogleTest) {
  environment_["GTEST_TOTAL_SHARDS"] = "2";
  environment_["GTEST_SHARD_INDEX"] = "1";
  EXPECT_EQ(outcomes_of(search(build_path("tests/with_gtest"), {"--filter", "Counter.Right"})),
            (Outcomes{{"Counter.Right", "pass"}}));
}

TEST_F(Suite, FailureWithoutAThreadIsNotSearchedAtLength) {
  const Result result = search_ctest("add_test(wrong ./program alone 1)");
  EXPECT_EQ(result.status, 1);
  EXPECT_TRUE(contains(result.text("/notes/0"), "fails without a second thread"));
  EXPECT_LT(result.number("/runs"), 20);
}

TEST_F(Suite, SavedFailureIsTriedFirstWhateverTheSeed) {
  const Result first = search_ctest("add_test(lost ./program lost)");
  EXPECT_TRUE(first.has("/tests/0/search"));
  const Result second = run({"stressmin", "suite", ".", "--runs", "1", "--seed", "7"});
  EXPECT_EQ(second.status, 1);
  EXPECT_TRUE(
      contains(second.out, "the saved failure in " + first.text("/trace") + " still fails"));
  EXPECT_TRUE(contains(second.out, "1 test: 1 failed ("));
}

TEST_F(Suite, GoesOnWhereItsLastSearchStopped) {
  EXPECT_EQ(search("./program").number("/tests/0/search/earlier_runs"), 0);
  ASSERT_EQ(shell("cp -r stressmin-results copy").status, 0);
  const Result second = search("./program");
  EXPECT_EQ(second.number("/tests/0/search/earlier_runs"), 60);
  EXPECT_EQ(search("./program", {"-o", "copy"}).text("/tests/0/search"),
            second.text("/tests/0/search"));

  ASSERT_EQ(shell("truncate -s -1 copy/*.corpus").status, 0);
  const Result afresh = search("./program", {"-o", "copy"});
  EXPECT_EQ(afresh.status, 0);
  EXPECT_EQ(afresh.number("/tests/0/search/earlier_runs"), 0);
  EXPECT_TRUE(contains(afresh.text("/tests/0/warnings/0"), ".corpus is ignored"));
}

TEST_F(Suite, CarriesItsCorpusOverToANewBuild) {
  const std::string source = source_path("tests/programs/pass/lost_update_fixed.c");
  ASSERT_EQ(run({"stressmin-cc", "-O0", source, "-o", "test"}).status, 0);
  const Result before = search("./test");
  ASSERT_EQ(run({"stressmin-cc", "-O0", "-fstack-protector-all", source, "-o", "test"}).status, 0);
  const Result after = run({"stressmin", "suite", "./test", "--runs", "1", "--json"});
  EXPECT_EQ(after.number("/tests/0/search/earlier_runs"), 60);
  for (const std::string count : {"/tests/0/search/places", "/tests/0/search/pairs"})
    EXPECT_EQ(after.number(count), before.number(count)) << count;
}

TEST_F(Suite, InterruptKeepsWhatWasFound) {
  // A test that reads the clock has no proof, so it is still being searched when the signal comes.
  write("CTestTestfile.cmake", R"(
    add_test(lost ./program lost)
    add_test(right ./program clock)
    add_test(late ./program x))");
  const Result result = shell(R"(
    stressmin suite . --time 1h --jobs 1 --json --junit junit.xml &
    until ls stressmin-results/lost-*.bin >/dev/null 2>&1; do sleep 0.05; done
    kill -TERM $!; wait $!)");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.text("/interrupted"), "true");
  EXPECT_EQ(outcomes_of(result)["lost"], "fail");
  EXPECT_EQ(outcomes_of(result)["late"], "error");
  EXPECT_EQ(xpath("count(//failure)"), "1");
  EXPECT_EQ(run({"stressmin", "replay", result.text("/trace")}).status, 1);
}

TEST_F(Suite, SearchesTheProgramOfATestThatStartsStressminAndSkipsAReplay) {
  write("CTestTestfile.cmake", R"(
    add_test(lost stressmin run --runs 100 ./program -- lost)
    add_test(right stressmin record program --runs 20)
    add_test(old stressmin replay old.bin --program ./program))");
  EXPECT_EQ(outcomes_of(search(".")),
            (Outcomes{{"lost", "fail"}, {"right", "pass"}, {"old", "skipped"}}));
}

TEST_F(Suite, LauncherServesCTestAndLetsAListingThrough) {
  write("CTestTestfile.cmake", R"(
    add_test(lost stressmin run --runs 1e2 --jobs 0 --time 1m30s -- ./program lost)
    add_test(right stressmin run --runs 20 -- ./program)
    add_test(alone stressmin run --time 1h -- ./program alone))");
  const Result result = run({"ctest", "--output-on-failure"});
  EXPECT_TRUE(contains(result.out, "1 tests failed out of 3"));
  EXPECT_TRUE(contains(result.out, "replay: stressmin replay program-"));
  EXPECT_EQ(outcomes_of(search(".")),
            (Outcomes{{"lost", "fail"}, {"right", "pass"}, {"alone", "skipped"}}));
  EXPECT_TRUE(contains(
      run({"stressmin", "run", "--", build_path("tests/with_gtest"), "--gtest_list_tests"}).out,
      "Counter.\n  Alone\n"));
}

}  // namespace
}  // namespace stressmin::testing
