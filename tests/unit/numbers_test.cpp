#include <gtest/gtest.h>

#include <algorithm>

#include "ddmin/numbers/lowering.hpp"
#include "ddmin/numbers/tokens.hpp"

namespace stressmin {
namespace {

/// Returns the source with every number at its lowest. Lines with "//s" spawn a thread, those with
/// "//t" are where it works, and those with "//c" are called from there.
std::string lowest_of(const std::string& source,
                      const std::map<std::string, std::string>& macros = {}) {
  const auto line_of = [&](const char* mark) {
    return static_cast<std::uint32_t>(
        1 + std::ranges::count(source.substr(0, source.find(mark)), '\n'));
  };
  const SourceUsage usage{.of_main_thread = {{line_of("//s")}},
                          .of_other_threads = {{line_of("//t"), line_of("//c")}},
                          .spawning_lines = {line_of("//s")}};
  const TestNumbers numbers(source, usage, macros, {});
  return numbers.source_with(Values(numbers.all().size(), kLowestNumber));
}

TEST(Numbers, OfTheTestAreLoweredAndThoseOfTheCodeUnderTestStay) {
  const auto source = [](const std::string& threads, const std::string& rounds,
                         const std::string& keys) {
    return R"(
      constexpr int kThreads = )" +
           threads + R"(, kRetries = 64;
      #define ROUNDS )" +
           rounds + R"(UL  // not 10000
      struct Table {
        int slots[128];
        void put(int key) { for (int i = 0; i < kRetries; ++i) slots[key % 128] = i; }  //c
      };
      void other_test() { for (int i = 0; i < 500; ++i) spawn(); }
      int main() {
        puts("for (i = 0; i < 99; ++i) {");
        srand(42);
        for (int id = 0; id < kThreads; ++id) threads.emplace_back([&] {  //s
          for (long round = 0; round < ROUNDS; ++round) {
            const int kind = rand() % 100;
            if (kind < 30) table.put(rand() % )" +
           keys + R"();  //t
          }
        });
        assert(table.size() <= 5000 + 77);
      })";
  };
  EXPECT_EQ(lowest_of(source("8", "10'001", "0x400")), source("2", "2", "2"));
}

TEST(Numbers, InACheckFollowThoseThatTheyAreAProductOf) {
  const auto source = [](const std::string& threads, const std::string& rounds,
                         const std::string& total) {
    return "void* work(void* p) { for (int i = 0; i < " + rounds +
           "; i++) add(); return p; }  //t\n" + "int main(void) { pthread_t all[" + threads +
           "];\n" + "for (int i = 0; i < " + threads +
           "; i++) pthread_create(all + i, 0, work, 0);  //s\n" + "for (int i = 0; i < " + total +
           "; i++) take();\n" + "assert(count == " + total + " && spare == 7); }\n";
  };
  EXPECT_EQ(lowest_of(source("8", "1e4", "80000")), source("2", "2.0", "4"));
}

TEST(Numbers, OfSettingsAreLoweredIfTheTestLoopsOverThem) {
  const auto source = [](const std::string& threads, const std::string& rounds,
                         const std::string& slots, const std::string& total) {
    return "struct Config { int threads = " + threads +
           "; };\nLimits limits = {.rounds = " + rounds + ", .balance = 100};\n" +
           "#define CAPACITY " + slots + "\nint main() { init(&ring, CAPACITY); left = " + total +
           "; run(config.threads, [&] { for (int i = 0; i < limits.rounds; ++i) take(); }); "
           "assert(left == 0 && sum == " +
           total + "); }  //s //t\n";
  };
  EXPECT_EQ(lowest_of(source("8", "1 << 12", "64", "32768")), source("2", "2", "2", "4"));
}

TEST(Numbers, ThatAreDurationsAreLoweredButTimeoutsStay) {
  const auto source = [](const std::string& time) {
    return "int main() {\n std::thread worker(work);  //s\n sleep_for(" + time +
           "ms);\n done.wait_for(30s); }";
  };
  EXPECT_EQ(lowest_of(source("500")), source("2"));
}

TEST(Numbers, OfAFlagAreDefinedAgainAfterAByteOrderMark) {
  const std::string body =
      "#ifndef N\r\n#define N 4\r\n#endif\r\nint main() { for (int i = 0; i < N; ++i) spawn(); }  "
      "//s\r\n";
  EXPECT_EQ(lowest_of("\xEF\xBB\xBF" + body, {{"N", "16"}, {"UNUSED", "9"}}),
            "\xEF\xBB\xBF#undef N\r\n#define N 2\r\n" + body);
}

TEST(Numbers, AtTheEndOfArgumentsAreLoweredButSeedsStay) {
  const TestNumbers numbers(
      "", {}, {}, {"1000", "--rounds=50", "-n8", "--seed=77", "--seed", "78", "data12", "1"});
  EXPECT_EQ(numbers.arguments_with(Values(numbers.all().size(), 2)),
            std::vector<std::string>(
                {"2", "--rounds=2", "-n2", "--seed=77", "--seed", "78", "data12", "1"}));
}

TEST(Numbers, SourceThatBreaksOffIsHarmless) {
  const std::string source = "#define\n}})] int main() { R\"x(a)x\" 'a\\ for (;;1'0e+ /* \"b\\";
  for (std::size_t size = 0; size <= source.size(); ++size)
    EXPECT_EQ(lowest_of(source.substr(0, size)), source.substr(0, size));
}

struct LoweringResult {
  Values values;
  int attempts = 0;
};

LoweringResult lower(const Values& original, const std::function<Lowered(const Values&)>& judge) {
  std::vector<TestNumbers::Number> numbers;
  for (const std::uint64_t value : original) numbers.push_back({.value = value});
  LoweringResult result;
  result.values = lower_numbers(numbers, [&](const Values& values) {
    return ++result.attempts > 15 ? Lowered::not_tried : judge(values);
  });
  return result;
}

TEST(Lowering, TakesOneAttemptIfAllCanBeLowest) {
  const LoweringResult result =
      lower({8, 10'000, 1000}, [](const Values&) { return Lowered::stands; });
  EXPECT_EQ(result.values, Values({2, 2, 2}));
  EXPECT_EQ(result.attempts, 1);
}

TEST(Lowering, KeepsWhatTheBugNeeds) {
  const LoweringResult result = lower({8, 10'000}, [](const Values& values) {
    return values[0] >= 3 && values[1] >= 100 ? Lowered::stands : Lowered::passes;
  });
  EXPECT_EQ(result.values[0], 3U);
  EXPECT_TRUE(result.values[1] >= 100 && result.values[1] <= 110) << result.values[1];
}

TEST(Lowering, PrefersFewerThreadsToFewerRounds) {
  const LoweringResult result = lower({8, 10'000}, [](const Values& values) {
    return values[0] >= 4 || values[1] >= 6 ? Lowered::stands : Lowered::passes;
  });
  EXPECT_EQ(result.values, Values({2, 6}));
}

TEST(Lowering, GoesAroundANumberThatMustNotChange) {
  const LoweringResult result = lower({8, 64, 10'000, 500}, [](const Values& values) {
    return values[1] == 64 ? Lowered::stands : Lowered::is_wrong;
  });
  EXPECT_EQ(result.values, Values({2, 64, 2, 2}));
}

}  // namespace
}  // namespace stressmin
