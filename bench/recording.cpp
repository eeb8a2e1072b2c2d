// bench_recording PROGRAM TEST SECONDS: records passing runs of a test, which no command does, and
// prints one JSON object with what a run takes.

#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <string>

#include "harness/driver/process_executor.hpp"
#include "harness/driver/program.hpp"

namespace {

struct Cost {
  double seconds;
  std::size_t events;
};

Cost record_for(const char* program, const char* test, double seconds) {
  using namespace stressmin;
  ProcessExecutor executor(find_program(program, {}), 1);
  executor.select_test(test);
  const auto record = [&](std::uint64_t seed) {
    return executor.run({.scenario = {.seed = seed}, .schedule = {.seed = seed}}).run.totals.events;
  };
  const std::size_t events = record(0);  // for which the server makes its threads

  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> elapsed{};
  std::uint64_t runs = 0;
  for (; runs == 0 || elapsed.count() < seconds; elapsed = std::chrono::steady_clock::now() - start)
    record(++runs);
  return {elapsed.count() / static_cast<double>(runs), events};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const Cost cost = record_for(argv[1], argv[2], std::stod(argv[3]));
  rusage workers{};
  ::getrusage(RUSAGE_CHILDREN, &workers);
  std::printf("{\"seconds\": %g, \"events\": %zu, \"worker_kib\": %ld}\n", cost.seconds,
              cost.events, workers.ru_maxrss);
}
