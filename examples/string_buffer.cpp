// StringBuffer: a string whose every method is synchronized, on the monitor library.
//
// The fault: append asks the other buffer for its length and then for that many characters, and
// the other buffer is free in between.
// Smallest failure: 2 threads, 3 calls, 1 preemption. One character is added first. Then the
// buffer is cleared between the two questions, and the second throws.

#include <stdexcept>
#include <string>

#include <stressmin/stressmin.hpp>

#include "subject.hpp"

class StringBuffer {
 public:
  explicit StringBuffer(const std::string& name) : monitor_(name), text_(name + ".text", "") {}

  void append(const std::string& more) {
    constexpr std::size_t kLongest = 12;
    const auto guard = monitor_.enter();
    text_ = (text_.read() + more).substr(0, kLongest);
  }

  void append(StringBuffer& other) { append(kFixed ? other.text() : other.chars(other.length())); }

  void clear() {
    const auto guard = monitor_.enter();
    text_ = "";
  }

 private:
  std::string text() {
    const auto guard = monitor_.enter();
    return text_;
  }

  std::size_t length() { return text().size(); }

  std::string chars(std::size_t count) {
    const std::string all = text();
    if (count > all.size()) throw std::out_of_range("the buffer is shorter than that");
    return all.substr(0, count);
  }

  stressmin::Monitor monitor_;
  stressmin::Shared<std::string> text_;
};

STRESS_TEST(string_buffer) {
  StringBuffer buffers[] = {StringBuffer("first"), StringBuffer("second")};
  stressmin::stress(kThreads, kCalls, [&] {
    const int operation = stressmin::pick(3);
    const int which = stressmin::pick(2);
    if (operation == 0) {
      STRESS_CALL("append_char", which) {
        buffers[which].append("x");
      }
    } else if (operation == 1) {
      STRESS_CALL("clear", which) {
        buffers[which].clear();
      }
    } else {
      STRESS_CALL("append", which, 1 - which) {
        buffers[which].append(buffers[1 - which]);
      }
    }
  });
}

STRESS_TEST(string_buffer_generated) {
  using namespace stressmin;
  linearizable([] { return StringBuffer("buffer"); },
               method(
                   "append_text", [](StringBuffer& to, const char* text) { to.append(text); },
                   one_of("x", "yz")),
               method("append", [](StringBuffer& to, StringBuffer& from) { to.append(from); }),
               method("clear", &StringBuffer::clear));
}
