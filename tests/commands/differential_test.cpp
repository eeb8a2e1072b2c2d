// Random programs of the constructs that compilers give no hook. None may get a proof if another
// way of searching makes it fail.

#include <fmt/format.h>

#include <array>
#include <random>

#include "tests/sandbox.hpp"

namespace stressmin::testing {
namespace {

constexpr int kProgramsOfAFile = 24;

/// Each program's two threads are first run one after the other, in both orders. Together they have
/// to give one of those two results.
constexpr const char* kFrame = R"(#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define APART __attribute__((noinline, noipa))
typedef struct { long a, b, c; } Wide;
typedef struct { int a, b; } Pair;
struct { Wide wide; Pair pair; char text[16]; struct { unsigned a : 3, b : 3; } bits; int word, expected; } s;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
char* (*copy)(char*, const char*) = strcpy;
APART long sum(Wide w) { return w.a + 3 * w.b + 9 * w.c; }
APART long sum_of_pair(Pair p) { return p.a + 3 * p.b; }
APART Wide wide_of(long n) { return (Wide){n, n, n}; }
APART Pair pair_of(int n) { return (Pair){n, n}; }
__attribute__((no_sanitize("thread"))) APART void bump(int* word) { *word = *word * 2 + 1; }
typedef void* Work(void*);
static long result_of(Work* first, Work* second, int order) {
  memset(&s, 0, sizeof s);
  void *a, *b;
  pthread_t thread;
  if (order == 0) a = first(0), b = second(0);
  if (order == 1) b = second(0), a = first(0);
  if (order == 2) pthread_create(&thread, 0, first, 0), b = second(0), pthread_join(thread, &a);
  unsigned long hash = (long)a * 1000003 + (long)b;
  for (unsigned i = 0; i < sizeof s; ++i) hash = hash * 31 + ((char*)&s)[i];
  return hash;
}
static int check(Work* first, Work* second) {
  const long one = result_of(first, second, 0), other = result_of(first, second, 1);
  const long together = result_of(first, second, 2);
  return together != one && together != other;
}
)";

/// The statements of each group touch the same memory. `{0}` is a number, and `r` the thread's
/// result.
const std::array<std::vector<const char*>, 5> kGroups = {{
    {"r += sum(s.wide);", "s.wide = wide_of({0});", "s.wide.a = {0}; s.wide.c = {0};",
     "s.wide = (Wide){{{0}, {0}, {0}}};", "{{ Wide w = s.wide; r += w.a + 5 * w.c; }}"},
    {"r += sum_of_pair(s.pair);", "s.pair = pair_of({0});", "s.pair.a = {0}; s.pair.b = {0};"},
    {"__builtin_memset(s.text, {0}, 12);",
     "r += __builtin_memcmp(s.text, \"\\0\\0\\0\\0\\0\\0\\0\", 8) == 0;",
     "sprintf(s.text, \"n{0}\");", "copy(s.text, \"c{0}\");", "r += s.text[0] + 7 * s.text[1];",
     "__builtin_memcpy(s.text, \"{0}bcdefgh\", 8);"},
    {"s.bits.a = {0};", "s.bits.b = {0};", "s.bits.a++;", "r += s.bits.b;"},
    {"bump(&s.word);", "__atomic_compare_exchange_n(&s.word, &s.expected, {0}, 0, 5, 5);",
     "r += s.expected;", "__atomic_store_n(&s.word, {0}, 5);"},
}};

std::string random_thread(std::mt19937& random, const std::vector<const char*>& group) {
  std::string body;
  for (auto left = 1 + random() % 2; left > 0; --left)
    body +=
        fmt::format(fmt::runtime(group[random() % group.size()]), 1 + random() % 6) + " r *= 11; ";
  const bool locks = random() % 3 != 0;
  return fmt::format("(void* p) {{ long r = 0; {}{}{}return (void*)r; }}\n",
                     locks ? "pthread_mutex_lock(&mutex); " : "", body,
                     locks ? "pthread_mutex_unlock(&mutex); " : "");
}

std::string random_programs(unsigned seed) {
  std::mt19937 random(seed);
  std::string text = kFrame;
  std::string choice;
  for (int number = 0; number < kProgramsOfAFile; ++number) {
    const auto& group = kGroups[random() % kGroups.size()];
    for (const char* name : {"first", "second"})
      text += fmt::format("static void* {}{}{}", name, number, random_thread(random, group));
    choice += fmt::format("case {0}: return check(first{0}, second{0});\n", number);
  }
  return text + "int main(int argc, char** argv) { switch (atoi(argv[1])) {\n" + choice + "} }\n";
}

class Differential : public Sandbox, public ::testing::WithParamInterface<int> {};

TEST_P(Differential, NoProgramThatCanFailGetsAProof) {
  int proofs = 0;
  int failures = 0;
  for (int seed = 1; seed <= last_seed(); ++seed) {
    write("test.c", random_programs(static_cast<unsigned>(3 * seed + GetParam())));
    const Result built = shell(
        fmt::format("stressmin-cc -w -O{0} test.c -o test && cc -w -O{0} -pthread test.c -o plain",
                    GetParam()));
    ASSERT_EQ(built.status, 0) << built;
    for (int number = 0; number < kProgramsOfAFile; ++number) {
      const auto search = [&](const char* command) {
        return shell(fmt::format("stressmin record {} --jobs 1 -- {}", command, number));
      };
      const Result exhaustive = search("./test --strategy dpor --runs 2000");
      failures += exhaustive.status == 1 ? 1 : 0;
      if (!contains(exhaustive.out, "Every schedule is covered")) continue;
      ++proofs;
      for (const char* other :
           {"./test --strategy random --runs 3000", "./plain --watch-memory --runs 600"})
        EXPECT_EQ(search(other).status, 0) << other << " of program " << number << " in\n"
                                           << read("test.c");
    }
  }
  EXPECT_GT(proofs, kProgramsOfAFile / 8);
  EXPECT_GT(failures, 0);
}

INSTANTIATE_TEST_SUITE_P(AtLevel, Differential, ::testing::Values(0, 1, 2));

}  // namespace
}  // namespace stressmin::testing
