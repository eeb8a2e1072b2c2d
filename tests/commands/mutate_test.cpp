// Mutants: that each is the program which its id says, and what `stressmin mutate` makes of them.

#include <nlohmann/json.hpp>
#include <regex>
#include <set>
#include <sstream>

#include "os/files.hpp"
#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

struct EditedLine {
  std::string test;
  std::string id;
};

void PrintTo(const EditedLine& each, std::ostream* out) { *out << each.id; }

std::vector<EditedLine> edited_lines() {
  const std::regex comment(R"(  // (\w+): (\w+-\w+)$)");
  std::istringstream lines(read_file(source_path("tests/fixtures/mutants.cpp")));
  std::vector<EditedLine> all;
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (std::smatch match; std::regex_search(line, match, comment))
      all.push_back({match[1], match.str(2) + "@mutants.cpp:" + std::to_string(number)});
  }
  return all;
}

class EachMutant : public Sandbox, public ::testing::WithParamInterface<EditedLine> {
 protected:
  /// Returns the exit statuses and the hangs of all schedules.
  std::set<std::string> outcomes_of(const std::string& build, const std::string& options = "") {
    const Result result =
        shell("stressmin record '" + build_path("tests/mutants_" + build) + "' " + options +
              " --strategy dpor --keep-going --runs 5000 --jobs 1 --json -- " + GetParam().test);
    EXPECT_EQ(result.text("/search/dpor/open_runs"), "0") << result;
    std::set<std::string> outcomes;
    for (const nlohmann::json& each : nlohmann::json::parse(result.text("/failures"))) {
      const nlohmann::json& failure = each.at("failure");
      outcomes.insert(failure.at(failure.at("kind") == "exit" ? "message" : "kind"));
    }
    return outcomes;
  }
};

TEST_P(EachMutant, HasTheOutcomesOfTheSameChangeInTheSource) {
  const std::set<std::string> edited = outcomes_of("edited");
  EXPECT_NE(outcomes_of("O0"), edited);
  for (const char* build : {"O0", "O2"})
    EXPECT_EQ(outcomes_of(build, "--mutant " + GetParam().id), edited) << build;
}

INSTANTIATE_TEST_SUITE_P(, EachMutant, ::testing::ValuesIn(edited_lines()),
                         [](const auto& each) { return each.param.test; });

class Mutate : public Sandbox {
 protected:
  static constexpr const char* kSource = "tests/fixtures/guarded_queue.cpp";
  using Statuses = std::map<std::string, std::string>;

  static Statuses statuses_of(const Result& result) {
    Statuses statuses;
    for (const nlohmann::json& each : nlohmann::json::parse(result.text("/mutants")))
      statuses[each.at("location")] = each.at("status");
    for (const nlohmann::json& each : nlohmann::json::parse(result.text("/unreached")))
      statuses[each.at("location")] = "unreached";
    return statuses;
  }

  static Statuses statuses_in_the_comments() {
    Statuses statuses;
    for (const char* status : {"killed", "race", "redundant", "unreached"}) {
      for (const std::string& line : lines_marked(kSource, status)) statuses[line] = status;
    }
    return statuses;
  }

  static std::string first_id() { return "drop-lock@" + lines_marked(kSource, "killed").front(); }
};

TEST_F(Mutate, GivesEachLineItsStatusAndEachKilledMutantATrace) {
  build(kSource);
  const Result result = shell("stressmin mutate ./test --runs 2000 --json");
  ASSERT_EQ(result.status, 0) << result;
  EXPECT_EQ(statuses_of(result), statuses_in_the_comments());
  EXPECT_EQ(result.number("/score"), 100);
  EXPECT_EQ(result.text("/mutants/0/id"), first_id());
  EXPECT_EQ(result.text("/mutants/0/function"), "Queue::push");

  const std::string trace = result.text("/mutants/0/trace");
  EXPECT_EQ(shell("stressmin replay " + trace + " --json").text("/mutant"), first_id());
  const Result reduced = shell("stressmin minimize " + trace + " -o small.bin");
  EXPECT_TRUE(reduced.out.starts_with("test (mutant " + first_id() + "): ")) << reduced;
  EXPECT_TRUE(contains(reduced.out, "Lost wake-up."));
  EXPECT_TRUE(contains(reduced.out, "Queue::push"));

  const Result unmutated = shell("stressmin replay small.bin --unmutated");
  EXPECT_EQ(unmutated.status, 0) << unmutated;
  EXPECT_TRUE(contains(unmutated.out, "the unmutated program no longer fails"));

  // Another build has the same ids, at other addresses.
  build(kSource, {"-O0"});
  EXPECT_TRUE(contains(shell("stressmin replay small.bin").out, "still fails"));
  EXPECT_EQ(statuses_of(shell("stressmin mutate ./test --runs 2000 --json")), statuses_of(result));
  EXPECT_EQ(shell("stressmin record ./test --runs 2000").status, 0);
}

TEST_F(Mutate, FindsTheSameMutantsWithClang) {
  const char* clang = std::getenv("STRESSMIN_TEST_CLANGXX");
  environment_["STRESSMIN_CXX"] = clang != nullptr ? clang : "clang++";
  build(kSource, {"-O2"});
  EXPECT_EQ(statuses_of(shell("stressmin mutate ./test --runs 2000 --json")),
            statuses_in_the_comments());
}

TEST_F(Mutate, TakesACTestBuildAndLeavesOutWhatFailsUnmutated) {
  write("counter.c", R"(#include <pthread.h>
static pthread_mutex_t mutex;
static int count;
void enter(void) { pthread_mutex_lock(&mutex); }
void leave(void) { pthread_mutex_unlock(&mutex); }
void* add(void* result) {
  enter();
  ++count;
  leave();
  return result;
}
int get(void) {
  enter();
  int seen = count;
  leave();
  return seen;
})");
  write("main.c", R"(#include <pthread.h>
#include <stdlib.h>
#include <time.h>
void* add(void*);
int get(void);
int main(int count, char** words) {
  pthread_t thread;
  time(NULL);  // No proof can cover every time of day.
  pthread_create(&thread, NULL, add, NULL);
  add(NULL);
  pthread_join(thread, NULL);
  return get() != atoi(words[count - 1]);
})");
  write("CTestTestfile.cmake", "add_test(right ./test 2)\nadd_test(wrong ./test 3)\n");
  ASSERT_EQ(shell("stressmin-cc -shared -fPIC counter.c -o libcounter.so && "
                  "stressmin-cc main.c \"$PWD/libcounter.so\" -o test")
                .status,
            0);
  EXPECT_EQ(shell("stressmin mutate . --list --runs 50").out,
            "drop-lock@counter.c:7\ndrop-lock@counter.c:13\n");

  const Result result = shell("stressmin mutate . --runs 300 --min-score 51");
  EXPECT_EQ(result.status, 1) << result;
  EXPECT_EQ(
      result.out,
      "counter.c:13: warning: survived: the tests pass without this lock, in get (300 runs of 1 "
      "test) [drop-lock]\n\n"
      "2 mutants: 1 killed, 1 survived. Score 50%. Report: ./stressmin-results/mutants.html\n");
  EXPECT_TRUE(contains(result.err, "wrong is left out: it fails unmutated"));
  EXPECT_EQ(
      shell("stressmin mutate . --runs 300 --min-score 100 --only ':7$' --filter right").status, 0);
  EXPECT_TRUE(refuses(shell("stressmin mutate . --runs 300 --filter wrong"), "it fails unmutated"));
  EXPECT_TRUE(refuses(shell("stressmin mutate . --runs 50 --filter right --only nothing"),
                      "matches no mutant"));
  EXPECT_TRUE(refuses(shell("stressmin mutate . --only '('"), "--only needs a regular expression"));

  const Result interrupted = shell(
      "stressmin mutate . --filter right --time 10m --json -o kept & "
      "until ls kept/drop-lock*.bin >/dev/null 2>&1; do sleep 0.05; done; sleep 1; kill -TERM $!; "
      "wait $!");
  EXPECT_EQ(interrupted.status, 2) << interrupted;
  EXPECT_EQ(interrupted.text("/interrupted"), "true");
  EXPECT_EQ(interrupted.text("/mutants/0/status"), "killed");
  EXPECT_TRUE(exists("kept/mutants.html"));
}

TEST_F(Mutate, WithdrawsTheKillsOfATestThatTurnsOutToFailUnmutated) {
  write("two.c", R"(#include <pthread.h>
#include <time.h>
#include <unistd.h>
static pthread_mutex_t mutex;
static int count;
static void* add(void* is_wanted) {
  if (!is_wanted) return NULL;
  pthread_mutex_lock(&mutex);
  ++count;
  pthread_mutex_unlock(&mutex);
  return NULL;
}
int main(int words, char** word) {
  pthread_t thread;
  time(NULL);  // No proof can cover every time of day.
  pthread_create(&thread, NULL, add, word[1]);
  add(word[1]);
  pthread_join(thread, NULL);
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  return words > 1 && (count != 2 || access("broken", F_OK) == 0);
})");
  write("CTestTestfile.cmake", "add_test(killer ./test adds)\nadd_test(bystander ./test)\n");
  const Result result = shell(
      "stressmin-cc two.c -o test; stressmin mutate . --time 10m --json -o kept & "
      "has_kill() { ls kept/drop-lock_two.c_8-*.bin >/dev/null 2>&1; }; "
      "until has_kill; do sleep 0.05; done; sleep 1; touch broken; "
      "while has_kill; do sleep 0.05; done; kill -TERM $!; wait $!");
  EXPECT_EQ(result.text("/left_out/0/test"), "killer") << result;
  EXPECT_EQ(statuses_of(result).count("two.c:8"), 0);
  EXPECT_EQ(statuses_of(result).count("two.c:19"), 1);
}

TEST_F(Mutate, RefusesAnIdThatTheProgramDoesNotHave) {
  const auto search = [&](const std::string& id) {
    return run({"stressmin", "run", build_path("tests/mutants_O2"), "--mutant", id, "--", "guard"});
  };
  const std::string line = edited_lines().front().id.substr(std::string("drop-lock").size());
  EXPECT_TRUE(refuses(search("drop-lock"), "reads like drop-lock@queue.hpp:42"));
  EXPECT_TRUE(refuses(search("drop" + line), "there is no operator 'drop'"));
  EXPECT_TRUE(refuses(search("drop-lock@mutants.cpp:1"), "has no mutant"));
  EXPECT_TRUE(refuses(search("share-lock" + line), "has no mutant"));
}

TEST_F(Mutate, SaysSoIfNoRunReachesTheMutant) {
  build(kSource);
  const auto search = [&](const std::string& line) {
    return shell("stressmin record ./test --runs 50 --mutant drop-lock@" + line);
  };
  const std::string warning = "no run has reached the mutant's line";
  EXPECT_TRUE(contains(search(lines_marked(kSource, "unreached").front()).err, warning));
  EXPECT_FALSE(contains(search(lines_marked(kSource, "redundant").back()).err, warning));
  EXPECT_TRUE(refuses(search(lines_marked(kSource, "waited under").front()), "needs that lock"));
}

TEST_F(Mutate, KeepsBranchesWithTheSameCodeApart) {
  write("branches.c", R"(#include <pthread.h>
static pthread_mutex_t mutex;
int level;
void* change(void* is_up) {
  if (is_up) {
    pthread_mutex_lock(&mutex);
    ++level;
    pthread_mutex_unlock(&mutex);
  } else {
    pthread_mutex_lock(&mutex);
    --level;
    pthread_mutex_unlock(&mutex);
  }
  return NULL;
}
int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, change, &thread);
  change(NULL);
  pthread_join(thread, NULL);
})");
  for (const char* compiler : {"gcc", "${STRESSMIN_TEST_CLANG:-clang}"}) {
    EXPECT_EQ(
        shell(std::string("STRESSMIN_CC=") + compiler +
              " stressmin-cc -O2 branches.c -o test && stressmin mutate ./test --list --runs 20")
            .out,
        "drop-lock@branches.c:6\ndrop-lock@branches.c:10\n")
        << compiler;
  }
}

TEST_F(Mutate, KillsAMutantOfWhichNoRunEnds) {
  write("spin.c", R"(#include <pthread.h>
#include <semaphore.h>
static sem_t ready;
static volatile long tries;
static void* take(void* result) {
  while (sem_trywait(&ready) != 0) ++tries;
  return result;
}
int main(void) {
  pthread_t thread;
  sem_init(&ready, 0, 0);
  pthread_create(&thread, NULL, take, NULL);
  sem_post(&ready);
  pthread_join(thread, NULL);
})");
  const Result result =
      shell("stressmin-cc spin.c -o test && stressmin mutate ./test --runs 20 --json");
  EXPECT_EQ(result.text("/mutants/0/status"), "killed") << result;
  EXPECT_TRUE(contains(result.text("/mutants/0/message"), "livelock"));
}

}  // namespace
}  // namespace stressmin::testing
