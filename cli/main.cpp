#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/launcher.hpp"
#include "explain/report/json.hpp"
#include "explain/report/terminal_text.hpp"
#include "harness/gdb/start_gdb.hpp"
#include "os/error.hpp"

namespace {

/// Otherwise the next file opened would take the place of a closed standard stream.
void fill_standard_descriptors() {
  int descriptor = 0;
  while ((descriptor = ::open("/dev/null", O_RDWR)) >= 0 && descriptor <= STDERR_FILENO) {
  }
  ::close(descriptor);
}

int complain(const std::string& message, const std::vector<std::string>& words) {
  std::cerr << "stressmin: " << stressmin::printable(message) << '\n';
  if (std::ranges::find(words, "--json") < std::ranges::find(words, "--")) {
    std::cout << stressmin::error_to_json(message);
  }
  return 2;
}

}  // namespace

int main(int argc, char** argv) {
  fill_standard_descriptors();
  static_cast<void>(
      std::signal(SIGCHLD, SIG_DFL));  // a parent that ignores it would hide exit statuses
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // so that it is an error like a full disk
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    if (!words.empty() && words.front() == stressmin::kDebuggeeCommand)
      stressmin::become_debuggee({words.begin() + 1, words.end()});
    std::optional<stressmin::Options> options = stressmin::parse_options(words);
    if (options && options->is_launcher) stressmin::adapt_to_test_runner(*options);
    return options ? stressmin::execute(*options) : 0;
  } catch (const stressmin::Error& error) {
    return complain(error.what(), words);
  } catch (const std::bad_alloc&) {
    return complain("out of memory; make the test shorter, or lower --jobs", words);
  } catch (const std::exception& error) {
    return complain(std::string("internal error: ") + error.what() + "; please report it", words);
  }
}
