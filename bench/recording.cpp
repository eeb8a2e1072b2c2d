// bench_recording PROGRAM TEST SECONDS: records passing runs of a test, which no command does, and
// prints one JSON object with what a run takes.

#include <chrono>
#include <cstdio>
#include <string>

#include "harness/driver/process_executor.hpp"
#include "harness/driver/program.hpp"

int main(int argc, char** argv) {
  using namespace stressmin;
  if (argc != 4) return 2;
  ProcessExecutor executor(find_program(argv[1], {}), 1);
  executor.select_test(argv[2]);
  Run run;
  const auto record = [&](std::uint64_t seed) {
    run = executor.run({.scenario = {.seed = seed}, .schedule = {.seed = seed}}).run;
  };
  record(0);  // for which the server makes its threads

  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> elapsed{};
  std::uint64_t runs = 0;
  for (; elapsed.count() < std::stod(argv[3]); elapsed = std::chrono::steady_clock::now() - start)
    record(++runs);
  std::printf("{\"seconds\": %g, \"events\": %zu}\n", elapsed.count() / static_cast<double>(runs),
              run.events.size());
}
