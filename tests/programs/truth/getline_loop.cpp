// A correct loop whose progress is made inside libstdc++.so.
#include <cassert>
#include <sstream>
#include <string>
#include <thread>

int main() {
  std::stringstream log;
  for (int i = 0; i < 5000; ++i) log << "request " << 10000 + i << " was served\n";
  int errors = 0;
  std::thread([&] {
    for (std::string line; std::getline(log, line);) {  // it moves on inside libstdc++.so
      if (line == "error") ++errors;
    }
  }).join();
  assert(errors == 0);
}
