// libraries: -DSPDLOG_COMPILED_LIB -DSPDLOG_SHARED_LIB -DSPDLOG_FMT_EXTERNAL -lspdlog -lfmt
// spdlog's asynchronous logger. Its pool is inside a library that was built without stressmin.
#include <spdlog/async.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <cassert>
#include <sstream>
#include <thread>

int main() {
  std::ostringstream out;
  spdlog::init_thread_pool(2, 1);
  spdlog::flush_every(std::chrono::seconds(1));
  {
    const auto logger = spdlog::create_async<spdlog::sinks::ostream_sink_mt>("log", out);
    logger->set_pattern("%v");
    const auto work = [&] {
      for (int i = 0; i < 2; ++i) logger->info("x");
    };
    std::thread thread(work);
    work();
    thread.join();
  }
  spdlog::shutdown();
  assert(out.str() == "x\nx\nx\nx\n");
}
