// moodycamel's ReaderWriterQueue allows one producer. This ordinary program feeds it from as many
// as its argument says, 8 by default. Only the STRESS_CALL lines were added for stressmin.
//
// Smallest failure: 2 producers, 2 calls, 1 preemption. Both fill the same slot.

#include <readerwriterqueue/readerwriterqueue.h>

#include <cassert>
#include <string>
#include <thread>
#include <vector>

#include <stressmin/stressmin.hpp>

int main(int argc, char** argv) {
  const int producers = argc > 1 ? std::stoi(argv[1]) : 8;
  moodycamel::ReaderWriterQueue<int> queue(1024);
  std::vector<int> sent(producers);
  std::vector<std::thread> threads;
  threads.reserve(producers);
  for (int id = 0; id < producers; ++id) {
    threads.emplace_back([&, id] {
      for (int i = 0; i < 100; ++i) {
        STRESS_CALL("enqueue", i) {
          if (queue.try_enqueue(i)) ++sent[id];
        }
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  int missing = 0;
  for (const int count : sent) missing += count;
  for (int item = 0; queue.try_dequeue(item);) --missing;
  assert(missing == 0);
}
