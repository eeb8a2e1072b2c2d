// One switch between has() and get() is the whole fault.
#include <cstdlib>
#include <mutex>
#include <random>
#include <thread>
#include <unordered_map>
#include <vector>

std::mutex m;
std::unordered_map<int, int> map;
bool has(int k) {
  std::lock_guard lock(m);
  return map.count(k);  // critical
}
int get(int k) {
  std::lock_guard lock(m);
  return map.at(k);  // critical
}
void put(int k) {
  std::lock_guard lock(m);
  map[k] = k;
}
void del(int k) {
  std::lock_guard lock(m);
  map.erase(k);  // critical
}

int main(int argc, char** argv) {
  const int n = argc > 1 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 1000;
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int i = 0; i < 8; i++)
    threads.emplace_back([=] {
      std::mt19937 random(i);
      for (int k = 0; k < n; k++) {
        const int key = random() % 10000;
        const int op = random() % 100;
        if (op < 30)
          put(key);
        else if (op < 35)
          del(key);
        else if (has(key))
          get(key);
      }
    });
  for (auto& t : threads) t.join();
}
