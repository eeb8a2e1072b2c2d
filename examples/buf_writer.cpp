// BufWriter: writers fill a buffer that is flushed to a file, on the monitor library.
//
// The fault: flush copies the buffer out inside the monitor, but empties it after leaving.
// Smallest failure: 2 threads, 2 calls, 1 preemption. A write between the copy and the emptying
// never reaches the file.

#include <array>
#include <vector>

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

class BufWriter {
 public:
  void write(int value) {
    const auto guard = monitor_.enter();
    if (size_ == buffer_.size()) flush();
    buffer_[size_] = value;
    ++size_;
  }

  void flush() {
    {
      const auto guard = monitor_.enter();
      file_.insert(file_.end(), buffer_.begin(), buffer_.begin() + size_.read());
      if (kFixed) size_ = 0;
    }
    if (!kFixed) size_ = 0;
  }

  [[nodiscard]] std::size_t file_size() const { return file_.size(); }

 private:
  stressmin::Monitor monitor_{"writer"};
  stressmin::Shared<unsigned> size_{"size", 0};
  std::array<int, 16> buffer_{};
  std::vector<int> file_;
};

STRESS_TEST(buf_writer) {
  BufWriter writer;
  std::size_t written = 0;
  stressmin::stress(kThreads, kCalls, [&] {
    if (stressmin::pick(4) < 3) {
      STRESS_CALL("write") {
        writer.write(1);
        STRESS_QUIET { ++written; }
      }
    } else {
      STRESS_CALL("flush") {
        writer.flush();
      }
    }
  });
  writer.flush();
  STRESS_CHECK(writer.file_size() == written);
}

STRESS_TEST(buf_writer_generated) {
  using namespace stressmin;
  linearizable([] { return BufWriter(); }, method("write", &BufWriter::write, range(0, 9)),
               method("flush", &BufWriter::flush), method("file_size", &BufWriter::file_size));
}
