#pragma once

#include <string>

#include "harness/protocol/messages.hpp"
#include "os/descriptor.hpp"
#include "trace/trace.hpp"

// What a driver hands to a program that it starts.

namespace stressmin {

/// Returns the path of the runtime library that was installed with this command.
std::string runtime_path();

/// Throws an Error if `ulimit -n` is too low for any test.
void check_descriptor_limit();

/// A new channel, in memory that a child process can map too.
class ChannelMapping {
 public:
  ChannelMapping(const Program& program, std::uint32_t jobs);
  ChannelMapping(const ChannelMapping&) = delete;
  ChannelMapping& operator=(const ChannelMapping&) = delete;
  ~ChannelMapping();

  [[nodiscard]] SharedChannel& channel() const { return *channel_; }
  [[nodiscard]] int descriptor() const { return memory_.number(); }

 private:
  Descriptor memory_;
  std::size_t size_ = 0;
  SharedChannel* channel_ = nullptr;
};

/// Returns a copy of the descriptor that survives `exec`.
int keep_across_exec(int descriptor);

/// Returns what to add to the environment, as NAME=VALUE. To be called just before `exec`. Without
/// a socket
/// (-1), the program runs the channel's request once, in its own process.
std::vector<std::string> variables_for(const Program& program, int channel, int socket);

}  // namespace stressmin
